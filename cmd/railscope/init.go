package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"railscope/internal/command/setup"
	"railscope/internal/support/access"
	"railscope/internal/support/hostlist"
)

const passwordVariable = "RAILSCOPE_PASSWORD"

type initCommand struct {
	Addresses    []string      `arg:"" name:"address" help:"Switches, as host, host:port or a range such as leaf[01-04]."`
	Username     string        `short:"u" aliases:"user" required:"" help:"A user who may read the switches."`
	PasswordFile string        `placeholder:"FILE" help:"Where the password is; else in RAILSCOPE_PASSWORD, else it is asked for."`
	Fingerprint  []string      `xor:"trust" placeholder:"SHA256" help:"Pin a self-signed certificate with this fingerprint, without asking."`
	Trust        bool          `xor:"trust" help:"Pin whatever self-signed certificates are shown, without asking."`
	CAFile       string        `xor:"ca" type:"existingfile" placeholder:"FILE" help:"The CA of the switches' certificates."`
	Plaintext    bool          `xor:"trust,ca" help:"Use no TLS: the password crosses the network unencrypted."`
	GNMIPort     uint16        `name:"gnmi-port" default:"9339" help:"Where to try gNMI on an address without a port."`
	NVUEPort     uint16        `name:"nvue-port" default:"8765" help:"Where to try NVUE on an address without a port."`
	Timeout      time.Duration `default:"20s" help:"How long to wait for each switch."`
}

func (c initCommand) Run(ctx context.Context, env *environment) error {
	options := setup.Options{
		GNMIPort: c.GNMIPort, NVUEPort: c.NVUEPort, Username: c.Username, Plaintext: c.Plaintext, CAFile: c.CAFile, Timeout: c.Timeout,
		ConfigFile: cmp.Or(env.Config, defaultConfigFile), Say: env.say,
		Password: func() (string, error) { return c.password(ctx, env) },
		Trust:    func(shown setup.Certificate) bool { return c.trusts(ctx, env, shown) },
	}
	for _, address := range c.Addresses {
		expanded, err := []string{address}, error(nil)
		if host, _, _ := strings.Cut(strings.TrimPrefix(address, "["), "]"); net.ParseIP(host) == nil { // else the brackets are IPv6's
			expanded, err = hostlist.Expand(address)
		}
		if err != nil {
			return usageError{err}
		}
		options.Addresses = append(options.Addresses, expanded...)
	}
	err := setup.Run(ctx, options)
	if errors.As(err, new(setup.UsageError)) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	next := "railscope run"
	if filepath.Clean(options.ConfigFile) != defaultConfigFile {
		next += " --config " + options.ConfigFile
	}
	_, err = fmt.Fprintf(env.stdout, "Now start collecting:\n\n  %s\n", next)
	return err
}

func (c initCommand) password(ctx context.Context, env *environment) (string, error) {
	if c.PasswordFile != "" {
		return access.ReadSecret("--password-file", c.PasswordFile)
	}
	if password, ok := os.LookupEnv(passwordVariable); ok {
		return password, nil
	}
	stdin := int(os.Stdin.Fd())
	state, err := term.GetState(stdin)
	if err != nil {
		return "", errors.New("there is no terminal to ask for the password on; use --password-file, or set " + passwordVariable)
	}
	defer term.Restore(stdin, state) //nolint:errcheck // after Ctrl-C, echo would otherwise stay off
	defer env.say("")
	return ask(ctx, env, "Password of "+c.Username+": ", func() (string, error) {
		password, err := term.ReadPassword(stdin)
		return string(password), err
	})
}

func (c initCommand) trusts(ctx context.Context, env *environment, shown setup.Certificate) bool {
	if c.Trust || c.Fingerprint != nil || !term.IsTerminal(int(os.Stdin.Fd())) {
		return c.Trust || slices.ContainsFunc(c.Fingerprint, func(written string) bool {
			return strings.HasSuffix(strings.ToLower(strings.ReplaceAll(strings.TrimSpace(written), ":", "")), shown.Fingerprint)
		})
	}
	answer, err := ask(ctx, env, "Trust it, and pin it in the configuration? [y/N] ", func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	return err == nil && slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

// ask returns at Ctrl-C, which a read of the terminal does not.
func ask(ctx context.Context, env *environment, question string, read func() (string, error)) (string, error) {
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	_, _ = fmt.Fprint(env.stderr, question)
	var answer string
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return answer, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
