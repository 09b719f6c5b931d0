// Package access is how railscope reaches others and is reached: credentials, TLS,
// retries, and errors that name the remedy.
package access

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"railscope/internal/support/usertext"
)

// Config is how to reach one server. Secrets stay in files or the environment, and are
// read at each use so that they can rotate.
type Config struct {
	Username     string `yaml:"username"`
	PasswordFile string `yaml:"password_file"`
	PasswordEnv  string `yaml:"password_env"`
	Plaintext    bool   `yaml:"plaintext"`
	TLS          TLS    `yaml:"tls"`
	// Proxy has no key here, so that it cannot be set for a client that does not use Dial.
	Proxy Proxy `yaml:"-"`
}

// TLS says how to trust a server, and how to prove who we are. By default the system's CAs are trusted.
type TLS struct {
	CAFile     string `yaml:"ca_file"`
	CertFile   string `yaml:"cert_file"`
	KeyFile    string `yaml:"key_file"`
	ServerName string `yaml:"server_name"`
	// Fingerprint pins the SHA-256 of a self-signed certificate.
	Fingerprint        string `yaml:"fingerprint"`
	InsecureSkipVerify bool   `yaml:"insecure_skip_verify"`
}

// Validate finds settings that contradict each other, and files that cannot be used.
func (c Config) Validate() error {
	switch {
	case c.Plaintext && c.TLS != TLS{}:
		return errors.New("plaintext: true contradicts the tls settings; remove one of them")
	case c.PasswordFile != "" && c.PasswordEnv != "":
		return errors.New("password_file and password_env are both set; keep one")
	case c.TLS.InsecureSkipVerify && c.TLS.CAFile+c.TLS.Fingerprint != "", c.TLS.CAFile != "" && c.TLS.Fingerprint != "":
		return errors.New("tls has more than one of ca_file, fingerprint and insecure_skip_verify; keep one")
	}
	_, err := c.Password()
	if err != nil {
		return err
	}
	_, passwordErr := c.Proxy.password()
	_, tlsErr := c.TLSConfig()
	return cmp.Or(c.Proxy.Validate(), passwordErr, tlsErr)
}

// Password reads the password, which is empty when none is set.
func (c Config) Password() (string, error) {
	if c.PasswordEnv != "" {
		password, ok := os.LookupEnv(c.PasswordEnv)
		if !ok {
			return "", errors.New("the variable that password_env names is not set; set it, or use password_file")
		}
		return password, nil
	}
	if c.PasswordFile == "" {
		return "", nil
	}
	return ReadSecret("password_file", c.PasswordFile)
}

// ReadSecret reads the file that a config key names, less what editors add around a line.
func ReadSecret(key, path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w; correct the path, or let this user read the file", key, err)
	}
	return strings.TrimRight(string(usertext.Decode(data)), "\n"), nil
}

// TLSConfig reads the certificates. It returns nil with Plaintext.
func (c Config) TLSConfig() (*tls.Config, error) {
	if c.Plaintext {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: c.TLS.ServerName, InsecureSkipVerify: c.TLS.InsecureSkipVerify}
	var err error
	config.RootCAs, err = readPool("tls.ca_file", c.TLS.CAFile)
	if err != nil {
		return nil, err
	}
	if c.TLS.CertFile+c.TLS.KeyFile != "" {
		pair, err := readPair(c.TLS.CertFile, c.TLS.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if c.TLS.Fingerprint != "" {
		config.VerifyConnection, err = pin(c.TLS.Fingerprint)
		if err != nil {
			return nil, err
		}
		config.InsecureSkipVerify = true // the pin replaces the check of the chain
	}
	return config, nil
}

// Fingerprint is the SHA-256 of a certificate in DER form, as tls.fingerprint takes it.
func Fingerprint(der []byte) string {
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:])
}

// ParseFingerprint gives a fingerprint as people write it in the form that Fingerprint has.
func ParseFingerprint(written string) (string, error) {
	// openssl prints "sha256 Fingerprint=AB:CD:…", and people paste all of it.
	want := strings.ToLower(written[strings.LastIndex(written, "=")+1:])
	want = strings.NewReplacer(":", "", " ", "").Replace(strings.TrimPrefix(strings.TrimSpace(want), "sha256"))
	raw, err := hex.DecodeString(want)
	if err != nil || len(raw) != sha256.Size {
		return "", errors.New("is not 64 hex digits; take it from `openssl x509 -noout -fingerprint -sha256`")
	}
	return want, nil
}

func pin(written string) (func(tls.ConnectionState) error, error) {
	want, err := ParseFingerprint(written)
	if err != nil {
		return nil, fmt.Errorf("tls.fingerprint %w", err)
	}
	return func(state tls.ConnectionState) error {
		if got := Fingerprint(state.PeerCertificates[0].Raw); got != want {
			return fmt.Errorf("the certificate's fingerprint is %s, not the pinned %s; "+
				"if the certificate was replaced on purpose, update tls.fingerprint, or the device's line in fingerprints", got, want)
		}
		return nil
	}, nil
}

func readPool(key, path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := ReadSecret(key, path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM([]byte(pem)) {
		return nil, fmt.Errorf("%s %s holds no certificate; give a PEM file", key, path)
	}
	return pool, nil
}

func readPair(certFile, keyFile string) (tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return pair, fmt.Errorf("cert_file and key_file: %w; set both, to a PEM certificate and its key", err)
	}
	return pair, nil
}

// IsHTTP reports whether a URL names a host that speaks http or https.
func IsHTTP(address *url.URL) bool {
	return (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != ""
}
