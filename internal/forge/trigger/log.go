package trigger

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/visible"
)

// A prompt gets so many bytes of the logs of so many jobs.
const (
	maxLog, maxLoggedJobs = 8 << 10, 3
	logTimeout            = 30 * time.Second
)

// logNoise is colours, the marks of sections, and the time that starts each line.
var logNoise = lazyregexp.New(`(?m)\x1b\[[0-9;?]*[A-Za-z]|section_(?:start|end):\d+:[^\r\n]*\r|^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z (?:\d\d[OE][ +])?`)

// failureLog returns the end of the logs of a build's failed jobs, or why it cannot. A run can do without them.
func failureLog(ctx context.Context, api driver.Client, e driver.Event) string {
	if e.Type != driver.CIFailed || e.BuildID == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	jobs, err := api.FailedJobs(ctx, e)
	if err != nil {
		return fmt.Sprintf("%s\n\n(It could not be read: %v)", forge.LogHeading, err)
	}
	if len(jobs) == 0 {
		return ""
	}
	parts := []string{forge.LogHeading}
	for _, job := range jobs[:min(len(jobs), maxLoggedJobs)] {
		log, err := job.Log(ctx)
		if err != nil {
			log = fmt.Sprintf("(It could not be read: %v)", err)
		}
		parts = append(parts, "Job "+visible.Text(job.Name)+":\n"+endOf(log))
	}
	return strings.Join(parts, "\n\n")
}

// endOf returns a log's last lines, as the forge's page shows them.
func endOf(log string) string {
	var lines []string
	for line := range strings.Lines(logNoise().ReplaceAllString(log, "")) {
		line = strings.TrimRight(line, "\r\n")
		lines = append(lines, line[strings.LastIndexByte(line, '\r')+1:]) // A progress bar draws over itself.
	}
	log = strings.TrimSpace(visible.Text(strings.Join(lines, "\n")))
	if len(log) <= maxLog {
		return log
	}
	log = log[len(log)-maxLog:]
	if _, whole, found := strings.Cut(log, "\n"); found {
		return whole
	}
	return strings.ToValidUTF8(log, "")
}
