package testedit

// IsTest reports whether a file's path shows it to be one of the project's own tests, or there to support them.
func IsTest(file string) bool { return isTest(file) && !inDependencies(file) }
