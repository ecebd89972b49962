<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="ok # one" time="0.001435" classname="test"/>
	<testcase name="skip" time="0.000147" classname="test">
		<skipped type="skipped" message="later"/>
	</testcase>
	<testcase name="todo" time="0.000781" classname="test" failure="1">
		<skipped type="todo" message="true"/>
		<failure type="testCodeFailure" message="1">
[Error [ERR_TEST_FAILURE]: 1] { code: 'ERR_TEST_FAILURE', failureType: 'testCodeFailure', cause: 1 }
		</failure>
	</testcase>
	<testsuite name="group" time="0.001429" disabled="0" errors="0" tests="2" failures="1" skipped="0" hostname="host">
		<testcase name="inner" time="0.000204" classname="test"/>
		<testcase name="bad" time="0.000748" classname="test" failure="1 == 2">
			<failure type="testCodeFailure" message="1 == 2">
Error [ERR_TEST_FAILURE]: 1 == 2
    at async Promise.all (index 0) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: 1 == 2
      at TestContext.&lt;anonymous> (/workspace/t/n.test.js:3:63)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Suite.processPendingSubtests (node:internal/test_runner/test:526:18)
      at Test.postRun (node:internal/test_runner/test:889:19)
      at Test.run (node:internal/test_runner/test:835:12)
      at async Promise.all (index 0)
      at async Suite.run (node:internal/test_runner/test:1135:7)
      at async Test.processPendingSubtests (node:internal/test_runner/test:526:7) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 1,
    expected: 2,
    operator: '=='
  }
}
			</failure>
		</testcase>
	</testsuite>
	<!-- tests 5 -->
	<!-- suites 1 -->
	<!-- pass 2 -->
	<!-- fail 1 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 1 -->
	<!-- duration_ms 141.043726 -->
</testsuites>
