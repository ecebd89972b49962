package ecosystem

import "strings"

var perlManifests = []string{"Makefile.PL", "Build.PL", "cpanfile", "dist.ini"}

func init() {
	register(&family{
		rank: 11, markers: perlManifests, sources: []string{".pm", ".pl", ".t", ".xs"}, beside: []string{"blib"},
		// "make test" puts the working directory in @INC, and tests that load t::Helper count on it. prove does not.
		env: []string{"PERL5LIB=/home/agent/perl5/lib/perl5", "PERL_MM_USE_DEFAULT=1", "PERL_USE_UNSAFE_INC=1"},
		Traits: Traits{
			Manifests: perlManifests, Hosts: []string{"www.cpan.org", "cpan.metacpan.org", "cpanmetadb.plackperl.org", "fastapi.metacpan.org", "backpan.perl.org"},
			Programs: []string{"perl", "cpanm"}, Installs: []string{`cpanm|cpm install|carton install`}, Checks: []string{`prove|perl (Makefile|Build)\.PL`},
		},
	}, &row{
		name: "perl", setup: perlSetup, check: perlCheck, runs: []string{"prove"},
		match: func(p project) bool { return p.has(perlManifests...) && perlCheck(p) != "" },
	}, &row{
		name: "prove", fallback: byLayout, match: atTopWith(perlCheck), check: perlCheck, runs: []string{"prove"},
	})
}

// perlSetup asks CPAN only for what the machine lacks.
func perlSetup(p project) []string {
	if !p.has("Makefile.PL", "Build.PL", "cpanfile") {
		return nil
	}
	without := "echo 'cpanm is not installed, so the tests have only the modules of this machine'"
	return []string{"if command -v cpanm >/dev/null; then cpanm --quiet --notest --local-lib ~/perl5 --installdeps .; else " + without + "; fi"}
}

func perlCheck(p project) string {
	top, nested := p.matching("t/*.t"), p.matching("t/*/*.t")
	if len(top)+len(nested) == 0 {
		return ""
	}
	tests := "t"
	manifests := p.text("Makefile.PL", "Build.PL")
	if len(top) == 0 || !p.has("Makefile.PL", "Build.PL") || strings.Contains(manifests, "t/*/") || strings.Contains(manifests, "recursive_test") {
		tests = "-r t"
	}
	isPure := p.has("lib") && len(p.matching("*.xs", "lib/*.xs", "lib/*/*.xs", "lib/*/*/*.xs", "xs", "share")) == 0
	switch {
	case !isPure && p.has("Makefile.PL"):
		return "rm -rf blib *.o && perl Makefile.PL && make && prove -b " + tests
	case !isPure && p.has("Build.PL"):
		return "perl Build.PL && ./Build clean && ./Build && prove -b " + tests
	}
	return "prove -l " + tests
}
