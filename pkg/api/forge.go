package api

// IntegrationTest is what a credential was found to work for.
type IntegrationTest struct {
	Account    string `json:"account,omitempty" doc:"Whose it is, if the forge says."`
	Repository string `json:"repository,omitempty" doc:"The repository that was tried, if any."`
}
