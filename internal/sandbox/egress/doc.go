// Package egress decides what may be reached, and carries the traffic that may.
//
// A Guard holds the address rules: every connection that an order can cause is dialled through
// one, and judged on the address it really goes to. A Proxy serves one box above a Guard. It looks
// each host up in a Policy, and then refuses it, tunnels it, or ends its TLS with a certificate from
// the installation's Authority. Only the last lets it see requests, which is how the default hosts
// are held to downloads and how credentials are added without ever entering the box. Package meter
// counts the calls to models among those requests.
package egress
