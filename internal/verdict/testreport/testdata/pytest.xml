<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest" errors="1" failures="3" skipped="3" tests="11" time="0.045" timestamp="2026-12-30T08:22:42.528621" hostname="host"><testcase classname="test_a.A" name="test_bad" time="0.001"><failure message="AssertionError: 1 != 2">self = &lt;test_a.A testMethod=test_bad&gt;

&gt;   def test_bad(self): self.assertEqual(1, 2)
E   AssertionError: 1 != 2

test_a.py:7: AssertionError</failure></testcase><testcase classname="test_a.A" name="test_doc" time="0.000" /><testcase classname="test_a.A" name="test_noisy" time="0.000" /><testcase classname="test_a.A" name="test_ok" time="0.000" /><testcase classname="test_a.A" name="test_skip" time="0.000"><skipped type="pytest.skip" message="later">/workspace/test_a.py:8: later</skipped></testcase><testcase classname="test_a.A" name="test_sub" time="0.000"><failure message="AssertionError: 1 != 0">self = &lt;test_a.A testMethod=test_sub&gt;

    def test_sub(self):
        for i in range(2):
&gt;           with self.subTest(i=i): self.assertEqual(i, 0)
E           AssertionError: 1 != 0

test_a.py:14: AssertionError</failure></testcase><testcase classname="test_a.A" name="test_xfail" time="0.001"><skipped type="pytest.xfail" message="" /></testcase><testcase classname="test_p" name="test_param[a b]" time="0.000" /><testcase classname="test_p" name="test_param[c - d]" time="0.001"><failure message="AssertionError: assert 'c - d' == 'a b'&#10;  - a b&#10;  + c - d">x = 'c - d'

    @pytest.mark.parametrize("x", ["a b", "c - d"])
&gt;   def test_param(x): assert x == "a b"
E   AssertionError: assert 'c - d' == 'a b'
E     - a b
E     + c - d

test_p.py:3: AssertionError</failure></testcase><testcase classname="test_p" name="test_skip" time="0.000"><skipped type="pytest.skip" message="later">/workspace/test_p.py:4: later</skipped></testcase><testcase classname="test_p" name="test_err" time="0.000"><error message="failed on setup with &quot;file /workspace/test_p.py, line 6&#10;  def test_err(missing): pass&#10;E       fixture 'missing' not found&#10;&gt;       available fixtures: cache, capfd, capfdbinary, caplog, capsys, capsysbinary, doctest_namespace, monkeypatch, pytestconfig, record_property, record_testsuite_property, record_xml_attribute, recwarn, tmp_path, tmp_path_factory, tmpdir, tmpdir_factory&#10;&gt;       use 'pytest --fixtures [testpath]' for help on them.&#10;&#10;/workspace/test_p.py:6&quot;">file /workspace/test_p.py, line 6
  def test_err(missing): pass
E       fixture 'missing' not found
&gt;       available fixtures: cache, capfd, capfdbinary, caplog, capsys, capsysbinary, doctest_namespace, monkeypatch, pytestconfig, record_property, record_testsuite_property, record_xml_attribute, recwarn, tmp_path, tmp_path_factory, tmpdir, tmpdir_factory
&gt;       use 'pytest --fixtures [testpath]' for help on them.

/workspace/test_p.py:6</error></testcase></testsuite></testsuites>