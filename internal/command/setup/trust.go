package setup

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"

	"railscope/internal/support/access"
)

// Certificate is one that a server showed and no known CA vouches for.
type Certificate struct {
	Address, Subject, Fingerprint string
}

// A greeting is the outcome of a TLS handshake that sends nothing.
type greeting struct {
	untrusted *Certificate
	err       error
}

// trusted keeps the endpoints that answer with a certificate that a CA or the user vouches for.
func (o Options) trusted(ctx context.Context, endpoints []*endpoint) ([]*endpoint, error) {
	if o.Plaintext {
		return endpoints, nil
	}
	config, err := access.Config{TLS: access.TLS{CAFile: o.CAFile}}.TLSConfig()
	if err != nil {
		return nil, UsageError{err}
	}
	config.NextProtos = []string{"h2", "http/1.1"}
	var addresses []string
	for _, e := range endpoints {
		if !slices.Contains(addresses, e.address) {
			addresses = append(addresses, e.address)
		}
	}
	greetings := make([]greeting, len(addresses))
	var dials sync.WaitGroup
	for i, address := range addresses {
		dials.Go(func() { greetings[i] = o.greet(ctx, config, address) })
	}
	dials.Wait()

	pins, consent := map[string]string{}, map[string]bool{}
	failure := errors.New("no address answered, so nothing was written; enable gNMI or the NVUE REST API on the switch, or give its port as host:port")
	for i, g := range greetings {
		switch {
		case g.err != nil:
			o.Say("%s: %v", addresses[i], g.err)
		case g.untrusted == nil:
			pins[addresses[i]] = ""
		default:
			fingerprint := g.untrusted.Fingerprint
			if _, asked := consent[fingerprint]; !asked {
				o.Say("%s shows a certificate that no known CA vouches for: %s, SHA-256 %s", addresses[i], g.untrusted.Subject, fingerprint)
				consent[fingerprint] = o.Trust(*g.untrusted)
			}
			if consent[fingerprint] {
				pins[addresses[i]] = fingerprint
				continue
			}
			o.Say("%s is left out, since its certificate is not trusted", addresses[i])
			failure = errors.New("no certificate was trusted, so the password was not sent and nothing was written; compare the fingerprint " +
				"with the switch's, and give it with --fingerprint, or use --ca-file, or --trust to pin whatever is shown")
		}
	}
	endpoints = slices.DeleteFunc(endpoints, func(e *endpoint) bool {
		fingerprint, ok := pins[e.address]
		e.fingerprint = fingerprint
		return !ok
	})
	if len(endpoints) == 0 {
		return nil, failure
	}
	return endpoints, ctx.Err()
}

func (o Options) greet(ctx context.Context, config *tls.Config, address string) greeting {
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close() // the handshake was all that was wanted
		return greeting{}
	}
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok && len(refused.UnverifiedCertificates) > 0 {
		shown := refused.UnverifiedCertificates[0]
		return greeting{untrusted: &Certificate{Address: address, Subject: fmt.Sprintf("%.80q", shown.Subject), Fingerprint: access.Fingerprint(shown.Raw)}}
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return greeting{err: errors.New("it does not speak TLS; enable TLS there, or use --plaintext, which sends the password unencrypted")}
	}
	return greeting{err: access.Explain(err)}
}
