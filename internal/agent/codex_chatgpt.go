package agent

import "strings"

// chatGPTLogin has Codex take the placeholder for a ChatGPT login that another program looks after, so that it never
// tries to refresh it. Its identity token is empty: Codex only parses that.
const chatGPTLogin = `{
  "auth_mode": "chatgptAuthTokens",
  "tokens": {"id_token": "e30.e30.none", "access_token": "{key}", "refresh_token": "", "account_id": "{account}"},
  "last_refresh": "2999-01-01T00:00:00Z"
}`

// reachChatGPT opens what Codex needs beside the model. It asks which of ChatGPT's hosts serves the account, and does not
// start without an answer. The token can also manage the account, so nothing else is opened. A gateway with other paths needs none of this.
func reachChatGPT(e *endpoint) {
	const backend, model = "/backend-api", "/codex"
	if !strings.HasSuffix(e.url, backend+model) {
		return
	}
	e.args = []string{"-c", `chatgpt_base_url="` + strings.TrimSuffix(e.url, model) + `"`}
	for _, path := range []string{"/wham/accounts/check", "/wham/settings/user"} {
		read := e.credential
		read.PathPrefix, read.DownloadOnly, read.Model = strings.TrimSuffix(read.PathPrefix, model)+path, true, false
		e.beside = append(e.beside, read)
	}
	if e.credential.Host == "chatgpt.com:443" {
		regional := e.credential
		regional.Host = "*.chatgpt.com:443"
		e.beside = append(e.beside, regional)
	}
}
