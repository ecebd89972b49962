package kit

import "github.com/drydock/drydock/internal/sandbox"

// condaPackage is a file of the conda-forge channel.
type condaPackage struct{ file, sha256 string }

// nodes are Node and every library that it loads but the C library, which must be glibc 2.28 or later. They
// find each other by relative paths. The Node project's own build would need the image to have libstdc++.
//
// To renew them: micromamba create -n x --dry-run --json -c conda-forge nodejs=22
var nodes = map[sandbox.Platform][]condaPackage{
	AMD64: {
		{"linux-64/nodejs-22.22.3-h273caaf_0.conda", "9516dbc3101c01d319286f4d8c51623b9ff7484614aafa66edcb35eccfef0b85"},
		{"linux-64/icu-78.3-py310h44b86e0_2.conda", "9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432"},
		{"linux-64/openssl-3.6.5-h781a0a9_0.conda", "9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c"},
		{"linux-64/libuv-1.52.1-h280c20c_1.conda", "67761d0206f84140047a367eaf9befe03a7e157a29ee25aee0047b40801cc6b6"},
		{"linux-64/libzlib-1.3.2-h25fd6f3_3.conda", "eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736"},
		{"linux-64/libstdcxx-16.2.0-h934c35e_7.conda", "fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745"},
		{"linux-64/libgcc-16.2.0-ha9f2e26_7.conda", "e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea"},
	},
}
