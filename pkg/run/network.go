package run

// NetworkDecision is what a sandbox's proxy did about one host, for one reason, and how often.
type NetworkDecision struct {
	Host    string `json:"host"`
	Port    int    `json:"port"`
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason"`
	// Fix is the line that would allow what was refused, where there is one.
	Fix string `json:"fix,omitempty"`
	// Count is of tunnels or of requests, Bytes of their content in both directions.
	Count int   `json:"count"`
	Bytes int64 `json:"bytes"`
}
