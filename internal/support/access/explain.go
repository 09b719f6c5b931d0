package access

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
)

// remedies go by text, because gRPC keeps only the text of a failed connection.
var remedies = []struct{ symptom, remedy string }{
	{"connection refused", "the address is unreachable because nothing listens there: check the address and port, and that the service is enabled"},
	{"no such host", "the name does not resolve: correct the address or DNS"},
	{"server misbehaving", "the name does not resolve: correct the address or DNS"},
	{"no route to host", "the address is unreachable: check routes, the management VRF and firewalls"},
	{"network is unreachable", "check the address, routes and the management VRF"},
	{"i/o timeout", "no answer came: check the address, firewalls and the management VRF"},
	{"unknown authority", "the certificate is not trusted: set tls.ca_file to its CA, or pin it with tls.fingerprint"},
	{"certificate has expired", "renew the certificate, or check both clocks"},
	{"x509:", "the certificate is not trusted for this address: set tls.server_name to a name in it, or pin it with tls.fingerprint"},
	{"does not look like a TLS handshake", "the server speaks plain text: enable TLS there, or set plaintext: true"},
	{"HTTP response to HTTPS client", "the server speaks plain text: enable TLS there, or set plaintext: true"},
	{"certificate required", "the server wants a client certificate: set tls.cert_file and tls.key_file"},
	{"bad certificate", "the server refused our certificate: check tls.cert_file against the CA that it trusts"},
	{"unknown certificate authority", "the server refused our certificate: check tls.cert_file against the CA that it trusts"},
}

// Explain adds the remedy to an error from dialling or from TLS. Other errors pass unchanged.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	for _, r := range remedies {
		if !strings.Contains(err.Error(), r.symptom) {
			continue
		}
		var untrusted *tls.CertificateVerificationError
		if errors.As(err, &untrusted) && len(untrusted.UnverifiedCertificates) > 0 {
			return fmt.Errorf("%w; %s (it shows %s)", err, r.remedy, Fingerprint(untrusted.UnverifiedCertificates[0].Raw))
		}
		return fmt.Errorf("%w; %s", err, r.remedy)
	}
	return err
}
