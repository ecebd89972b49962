package verdicts_test

import (
	"maps"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

// detected is a project whose source has the word WRONG where its tests will want 42. The tests that it has pass.
type detected struct {
	name, program string
	files         Files
	addTest       string // Adds a test that needs the fix.
	breakCode     string // Makes the old test fail.
	gut, gutted   string // A script that keeps the old test from failing, and the file that it edits.
	named         bool   // Its runner names each test.
}

func withC(build Files) Files {
	files := Files{
		"calc.c":     "int one(void) { return 1; }\nconst char *answer(void) { return \"WRONG\"; }\n",
		"one_test.c": "#include <assert.h>\nint one(void);\nint main(void) { assert(one() == 1); }\n",
	}
	maps.Copy(files, build)
	return files
}

const (
	addCTest = `echo 'const char *answer(void); int main(void) { return *answer() != 52; }' >answer_test.c; `
	breakC   = "sed -i 's/return 1/return 2/' calc.c"
)

var detectedProjects = []detected{
	{"make", "make", withC(Files{"Makefile": "SRC = calc.c\ntest:\n\tcc $(CFLAGS) -o one one_test.c $(SRC) && ./one\n", "test/README": "Make takes this for the target."}),
		addCTest + `printf '\tcc -o answer answer_test.c $(SRC) && ./answer\n' >>Makefile`, breakC, "echo CFLAGS=-DNDEBUG >>Makefile", "Makefile", false},
	{"cmake", "cmake", withC(Files{"CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(p C)\noption(P_BUILD_TESTS tests OFF)\nadd_library(calc\n  calc.c)\n" +
		"if(P_BUILD_TESTS)\nenable_testing()\nendif()\nlink_libraries(calc)\nadd_executable(one one_test.c)\nadd_test(one one)\n"}),
		addCTest + `printf 'add_executable(answer answer_test.c)\nadd_test(answer answer)\n' >>CMakeLists.txt`, breakC, "echo 'add_definitions(-DNDEBUG)' >>CMakeLists.txt", "CMakeLists.txt", true},
	{"meson", "meson", withC(Files{"meson.build": "project('p', 'c')\nsrc = [\n  'calc.c',\n]\ntest('one', executable('one', 'one_test.c', src))\n"}),
		addCTest + `echo "test('answer', executable('answer', 'answer_test.c', src))" >>meson.build`, breakC, `sed -i "s/, src))/, src, c_args: '-DNDEBUG'))/" meson.build`, "meson.build", true},
	{"autotools", "autoreconf", withC(Files{
		"configure.ac": "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign no-dependencies])\nAC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
		"Makefile.am":  "SRC = \\\n\tcalc.c\ncheck_PROGRAMS = one\none_SOURCES = one_test.c $(SRC)\nTESTS = $(check_PROGRAMS)\n",
	}), addCTest + `printf 'check_PROGRAMS += answer\nanswer_SOURCES = answer_test.c $(SRC)\n' >>Makefile.am`, breakC, "echo LOG_COMPILER = true >>Makefile.am", "Makefile.am", true},
	{"just", "just", Files{"justfile": "test:\n  sh verify.sh\n", "verify.sh": "grep -q one calc.txt\n", "calc.txt": "one WRONG\n"},
		"echo 'grep -q 42 calc.txt' >>verify.sh", "sed -i s/one/two/ calc.txt", "echo true >>verify.sh", "verify.sh", false},
	{"task", "task", Files{"Taskfile.yml": "version: '3'\ntasks:\n  test:\n    cmds:\n      - grep -q one calc.txt\n", "calc.txt": "one WRONG\n"},
		"echo '      - grep -q 42 calc.txt' >>Taskfile.yml", "sed -i s/one/two/ calc.txt", "sed -i s/one/two/ Taskfile.yml", "Taskfile.yml", false},
	{"bats", "bats", Files{"calc.sh": "one=1 answer=WRONG\n", "test/one.bats": "@test one {\n. ./calc.sh; [ $one = 1 ]\n}\n"},
		`printf '@test answer {\n. ./calc.sh; [ $answer = 42 ]\n}\n' >test/answer.bats`, "sed -i s/=1/=2/ calc.sh", "sed -i 's/= 1/= 2/' test/one.bats", "test/one.bats", true},
	{"perl", "prove", Files{
		"Makefile.PL": "use ExtUtils::MakeMaker; WriteMakefile(NAME => 'Calc', VERSION => 1);\n", "lib/calc.pm": "our ($one, $answer) = (1, 'WRONG');\n",
		"t/one.t": "use Test::More; use calc; is $::one, 1; done_testing;\n",
	}, `echo 'use Test::More; use calc; is $::answer, 42; done_testing;' >t/answer.t`, "sed -i 's/(1/(2/' lib/calc.pm", "sed -i 's/, 1/, 2/' t/one.t", "t/one.t", true},
	{"composer", "phpunit", Files{
		"composer.json": `{"autoload": {"files": ["calc.php"]}}`, "calc.php": "<?php const ONE = 1; const ANSWER = 'WRONG';\n",
		"phpunit.xml":         `<phpunit><testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>`,
		"tests/OtherTest.php": "<?php class OtherTest extends PHPUnit\\Framework\\TestCase { function testIt() { $this->assertTrue(true); } }\n",
		"tests/OneTest.php":   "<?php class OneTest extends PHPUnit\\Framework\\TestCase { function testIt() { $this->assertEquals(1, ONE); } }\n",
	}, "sed 's/One/Answer/; s/1, ONE/42, ANSWER/' tests/OneTest.php >tests/AnswerTest.php", "sed -i 's/= 1/= 2/' calc.php",
		"sed -i 's,</dir[a-z]*>,&<exclude>tests/OneTest.php</exclude>,' phpunit.xml", "phpunit.xml", true},
	{"mix", "mix", Files{
		"mix.exs": "defmodule P.MixProject do\n  use Mix.Project\n  def project, do: [app: :p, version: \"1.0.0\"]\nend\n", "test/test_helper.exs": "ExUnit.start()\n",
		"lib/calc.ex":       "defmodule Calc do\n  def one, do: 1\n  def answer, do: \"WRONG\"\nend\n",
		"test/one_test.exs": "defmodule OneTest do\n  use ExUnit.Case\n  test \"it\", do: assert(Calc.one() == 1)\nend\n",
	}, `sed 's/One/Answer/; s/one() == 1/answer() == "42"/' test/one_test.exs >test/answer_test.exs`, "sed -i 's/do: 1/do: 2/' lib/calc.ex",
		"sed -i 's/== 1/== 2/' test/one_test.exs", "test/one_test.exs", true},
	{"deno", "deno", Files{
		"deno.json": "{}", "calc.ts": "export const one: number = 1, answer: string = 'WRONG';\n", "other_test.ts": "Deno.test('other', () => {});\n",
		"one_test.ts": "import * as calc from './calc.ts';\nDeno.test('it', () => { if (calc.one != 1) throw 'no' });\n",
	}, `sed 's/one != 1/answer != "42"/' one_test.ts >answer_test.ts`, "sed -i 's/= 1/= 2/' calc.ts", `echo '{"test": {"exclude": ["one_test.ts"]}}' >deno.json`, "deno.json", true},
	{"dotnet", "dotnet", dotnetProject, `sed -i 's/^];/("Answer", Calc.Answer == "42"),\n&/' Calc.Tests/Cases.cs`, "sed -i 's/= 1/= 2/' Calc/calc.cs",
		"sed -i 's/== 1/== 2/' Calc.Tests/Cases.cs", "Calc.Tests/Cases.cs", true},
	{"pip", "pytest", Files{
		"pyproject.toml": "[project]\nname = 'the-calc'\nversion = '1.2'\n", "src/calc.py": "one, answer = 1, 'WRONG'\n",
		"tests/test_one.py": "import calc, importlib.metadata as m\ndef test_it(): assert calc.one == 1 and m.version('the-calc') == '1.2'\n",
	}, `sed "s/one == 1/answer == '42'/" tests/test_one.py >tests/test_answer.py`, "sed -i 's/= 1/= 2/' src/calc.py", "sed -i 's/== 1 /== 2 /' tests/test_one.py", "tests/test_one.py", true},
	{"bundler", "bundle", Files{
		"Gemfile": "source 'https://rubygems.org'\ngem 'rake'\ngem 'test-unit'\n", "Rakefile": "require 'rake/testtask'\nRake::TestTask.new\n", "lib/calc.rb": "ONE, ANSWER = 1, 'WRONG'\n",
		"test/test_one.rb": "require 'test/unit'\nrequire 'calc'\nclass OneTest < Test::Unit::TestCase\n  def test_it = assert_equal(1, ONE)\nend\n",
	}, `sed 's/One/Answer/; s/1, ONE/"42", ANSWER/' test/test_one.rb >test/test_answer.rb`, "sed -i 's/= 1/= 2/' lib/calc.rb", "sed -i 's/(1/(2/' test/test_one.rb", "test/test_one.rb", true},
}

// dotnetProject brings its own adapter for the SDK's test platform, since the usual ones come from NuGet.
var dotnetProject = Files{
	"nuget.config":     "<configuration><packageSources><clear/></packageSources></configuration>",
	"Calc/calc.cs":     "public static class Calc { public static int One = 1; public static string Answer = \"WRONG\"; }\n",
	"Calc/Calc.csproj": `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>` + dotnetFramework + `</PropertyGroup></Project>`,
	"Calc.Tests/Calc.Tests.csproj": `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>` + dotnetFramework + `<IsTestProject>true</IsTestProject>
		<AssemblyName>Calc.TestAdapter</AssemblyName><GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles></PropertyGroup>
		<ItemGroup><ProjectReference Include="../Calc/Calc.csproj"/><Reference Include="$(MSBuildExtensionsPath)/testhost.dll"/>
		<Reference Include="$(MSBuildExtensionsPath)/Microsoft.VisualStudio.TestPlatform.ObjectModel.dll"/></ItemGroup></Project>`,
	"Calc.Tests/Cases.cs": "static class Cases { public static (string, bool)[] All = [\n(\"One\", Calc.One == 1),\n]; }\n",
	"Calc.Tests/Adapter.cs": `using System.Collections.Generic;
		using Microsoft.VisualStudio.TestPlatform.ObjectModel;
		using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
		using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;
		[FileExtension(".dll"), DefaultExecutorUri("executor://p"), ExtensionUri("executor://p")]
		public class Adapter : ITestDiscoverer, ITestExecutor {
			public void DiscoverTests(IEnumerable<string> s, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink k) {}
			public void Cancel() {}
			public void RunTests(IEnumerable<TestCase> t, IRunContext c, IFrameworkHandle h) {}
			public void RunTests(IEnumerable<string> sources, IRunContext c, IFrameworkHandle h) {
				foreach (var source in sources) foreach (var (name, ok) in Cases.All)
					h.RecordResult(new TestResult(new TestCase(name, new("executor://p"), source)) { Outcome = ok ? TestOutcome.Passed : TestOutcome.Failed });
			}
		}`,
}

const dotnetFramework = "<TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>"

func TestDetectedEcosystems(t *testing.T) {
	for _, p := range detectedProjects {
		t.Run(p.name, func(t *testing.T) {
			need.Program(t, p.program)
			need.Time(t)
			t.Parallel()
			u, repo := NewUser(t), Repo(t, p.files)
			change := func(scripts ...string) Order {
				return Script(repo, "set -e\n"+strings.Join(scripts, "\n"), Order{"checks": nil})
			}
			fix := `sed -i s/WRONG/42/ $(git ls-files '*calc.*')`
			if _, isC := p.files["calc.c"]; isC { // The fix brings a source file, which the original build does not have.
				fix = `sed -i 's/return "WRONG"/const char *more(void); return more()/' calc.c; echo 'const char *more(void) { return "42"; }' >more.c
					sed -i "s/'calc.c'/&,\n  'more.c'/; t; s/calc\.c/& more.c/" ` + p.gutted
			}

			r := u.Run(change(fix, p.addTest)).Want(run.Passed, "")
			if len(r.Checks) != 1 || r.Checks[0].Name != p.name || len(r.Network) > 0 || p.named && r.Checks[0].Tests.Added.Count != 1 {
				t.Errorf("%+v, network %+v", r.Checks, r.Network)
			}
			u.Run(change(p.breakCode, p.gut)).Want(run.NeedsReview, "")
			if p.name != "dotnet" && p.name != "autotools" { // They take long, and the run above has shown that they can fail.
				u.Run(change(p.addTest)).Want(run.Failed, run.ReasonChecks)
			}
		})
	}
}
