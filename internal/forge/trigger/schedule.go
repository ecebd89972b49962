package trigger

import (
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // A container often has no zone files.

	cron "github.com/netresearch/go-cron"

	"github.com/drydock/drydock/internal/base/input"
)

// Next returns the first time of a cron trigger's after a given one. It is zero if there is none.
func (t Trigger) Next(after time.Time) time.Time {
	schedule, zone, err := t.schedule()
	if err != nil {
		return time.Time{}
	}
	next := schedule.Next(after.In(zone))
	// When clocks go back, a time of day comes twice, and counts once. What runs every hour goes on.
	changed, _ := next.ZoneBounds()
	_, offset := next.Zone()
	_, before := changed.Add(-time.Second).Zone()
	if end := changed.Add(time.Duration(before-offset) * time.Second); !changed.IsZero() && next.Before(end) && !t.everyHour() {
		return schedule.Next(end.Add(-time.Second))
	}
	return next
}

func (t Trigger) everyHour() bool {
	fields := strings.Fields(t.Schedule)
	return len(fields) == 1 && fields[0] == "@hourly" || len(fields) >= 5 && strings.HasPrefix(fields[len(fields)-4], "*")
}

func (t Trigger) schedule() (cron.Schedule, *time.Location, error) {
	zone, err := time.LoadLocation(t.TimeZone)
	if err != nil {
		return nil, nil, err
	}
	// An interval would count from whenever a server started.
	if strings.Contains(t.Schedule, "TZ=") || strings.Contains(t.Schedule, "@every") {
		return nil, nil, errors.New("it takes neither TZ= nor @every")
	}
	parser := cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom)
	schedule, err := parser.Parse("TZ=" + zone.String() + " " + strings.TrimSpace(t.Schedule))
	return schedule, zone, err
}

func (t Trigger) checkSchedule(ps *input.Problems) {
	if _, err := time.LoadLocation(t.TimeZone); err != nil || t.TimeZone == "Local" {
		ps.Add("timeZone", "%q is not a time zone; write one like Europe/Berlin", input.Clip(t.TimeZone))
	} else if _, _, err := t.schedule(); err != nil {
		ps.Add("schedule", `%v; write it like "30 6 * * 1-5" or @daily`, err)
	} else if t.Next(time.Now()).IsZero() {
		ps.Add("schedule", "that day never comes; check the day and the month")
	}
}
