package guest

import (
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

const dnsTTL = 30 // seconds

// serveDNS answers an A query with the address that resolve gives, and every other type with no
// records. A name for which it gives none does not exist. No query gets further than the worker.
func serveDNS(conn *net.UDPConn, resolve func(name string) netip.Addr) {
	buf := make([]byte, 1500)
	for {
		n, client, err := conn.ReadFromUDPAddrPort(buf)
		if err != nil {
			continue
		}
		if reply, err := answerDNS(buf[:n], resolve); err == nil && reply != nil {
			_, _ = conn.WriteToUDPAddrPort(reply, client)
		}
	}
}

func answerDNS(query []byte, resolve func(name string) netip.Addr) ([]byte, error) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil, err
	}
	question, err := parser.Question()
	if err != nil {
		return nil, err
	}
	reply := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: header.ID, Response: true, Authoritative: true,
			RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
		},
		Questions: []dnsmessage.Question{question},
	}
	name := strings.ToLower(strings.TrimSuffix(question.Name.String(), "."))
	var address netip.Addr
	switch {
	case strings.HasSuffix("."+name, ".localhost"):
		address = loopbacks[0]
	case name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == "":
		address = resolve(name)
	}
	switch {
	case !address.IsValid():
		reply.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA && question.Class == dnsmessage.ClassINET:
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: dnsTTL},
			Body:   &dnsmessage.AResource{A: address.As4()},
		}}
	}
	return reply.Pack()
}
