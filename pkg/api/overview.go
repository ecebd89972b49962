package api

import "time"

// Overview is how a project is doing.
type Overview struct {
	Queued   int64    `json:"queued"`
	Active   int64    `json:"active"`
	Periods  []Period `json:"periods" doc:"Oldest first. The last holds the present."`
	Counting bool     `json:"counting,omitempty" doc:"Some runs are not in the sums yet, as after an upgrade."`
}

// Period sums up the runs that ended in a span of time, those since deleted too.
type Period struct {
	Start     time.Time        `json:"start"`
	Statuses  map[string]int64 `json:"statuses" doc:"How many ended with each status."`
	Proven    int64            `json:"proven" doc:"How many passed with proof."`
	StageMs   map[string]int64 `json:"stageMs" doc:"The sum of their timingsMs."`
	StageRuns map[string]int64 `json:"stageRuns" doc:"How many of them had each stage."`
	Tokens    int64            `json:"tokens"`
	CostUSD   float64          `json:"costUsd" doc:"The sum of their usage.costUsd."`

	CostEstimated bool `json:"costEstimated,omitempty" doc:"Some of that is Drydock's estimate."`
}
