package service

import "github.com/drydock/drydock/pkg/order"

var redis = server{
	programs: []string{"redis-server", "valkey-server"},
	image:    "redis", defaultTag: "7",
	run: `exec "$SERVER" --port 6379 --bind 127.0.0.1 --save '' --requirepass "$REDIS_PASSWORD"`,

	scriptEnv: func(order.Service) []string { return nil },
	imageEnv:  func(order.Service) []string { return nil },
	exports: func(s order.Service) []string {
		return []string{"REDIS_URL=" + address("redis", s, "", s.Env["REDIS_PASSWORD"], "")}
	},
}
