package egress

// Origin is for the tests that need packages which import this one.
var Origin = origin
