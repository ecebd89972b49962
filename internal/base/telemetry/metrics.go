package telemetry

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
)

// Until Metrics is called, these record nothing.
var (
	runs     = duration("drydock.run.duration", "Runs that ended, from their admission.")
	tasks    = duration("drydock.task.duration", "Tasks that a worker did.")
	requests = duration("drydock.http.request.duration", "HTTP requests.")
)

func duration(name, description string) func() metric.Float64Histogram {
	return sync.OnceValue(func() metric.Float64Histogram {
		// The only error is for a malformed name, and the instrument works even then.
		h, _ := otel.Meter(scope).Float64Histogram(name, metric.WithDescription(description), metric.WithUnit("s"),
			metric.WithExplicitBucketBoundaries(0.01, 0.05, 0.25, 1, 5, 15, 60, 180, 600, 1800, 7200))
		return h
	})
}

// RunDone counts a run that ended.
func RunDone(ctx context.Context, project, status, reason string, took time.Duration) {
	runs().Record(ctx, took.Seconds(), metric.WithAttributes(attribute.String("project", project), attribute.String("status", status), attribute.String("reason", reason)))
}

// TaskDone counts a task that a worker did.
func TaskDone(ctx context.Context, stage string, took time.Duration) {
	tasks().Record(ctx, took.Seconds(), metric.WithAttributes(attribute.String("stage", stage)))
}

// RequestDone counts an HTTP request.
func RequestDone(ctx context.Context, operation string, status int, took time.Duration) {
	requests().Record(ctx, took.Seconds(), metric.WithAttributes(attribute.String("operation", operation), attribute.String("code", strconv.Itoa(status))))
}

// Metrics starts recording, and returns the handler that Prometheus scrapes. Each scrape calls loads.
func Metrics(loads func(context.Context, func(project string, queued, active int64)) error) (http.Handler, error) {
	exporter, err := prometheus.New(prometheus.WithoutScopeInfo(), prometheus.WithoutTargetInfo())
	if err != nil {
		return nil, fmt.Errorf("set up metrics: %w", err)
	}
	otel.SetMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(exporter)))
	_, err = otel.Meter(scope).Int64ObservableGauge("drydock.runs", metric.WithDescription("Runs that are queued, or active."),
		metric.WithInt64Callback(func(ctx context.Context, o metric.Int64Observer) error {
			return loads(ctx, func(project string, queued, active int64) {
				o.Observe(queued, metric.WithAttributes(attribute.String("project", project), attribute.String("phase", "queued")))
				o.Observe(active, metric.WithAttributes(attribute.String("project", project), attribute.String("phase", "active")))
			})
		}))
	return promhttp.Handler(), err
}
