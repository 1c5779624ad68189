package alert

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	netmail "net/mail"
	"net/textproto"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/secret"
)

// Email sends one plain-text message over SMTP.
type Email struct {
	To       []string `yaml:"to" doc:"The recipients. If there are none, the alert is skipped."`
	From     string   `yaml:"from" doc:"The sender's address."`
	Host     string   `yaml:"host" doc:"The SMTP server's name. If it is empty, the alert is skipped."`
	Port     int      `yaml:"port" doc:"The server's port. Default 587 for starttls, 465 for implicit, 25 for none."`
	TLS      string   `yaml:"tls" enum:"starttls,implicit,none" doc:"How to encrypt. Default starttls; implicit on port 465; none for localhost."`
	Username string   `yaml:"username" doc:"The account to log in with."`
	Password string   `yaml:"password" secret:"true" doc:"The account's password."`

	roots *x509.CertPool // nil trusts the system's authorities
}

const longestSubject = 200

func (e *Email) recipients() []string {
	return slices.DeleteFunc(slices.Clone(e.To), func(to string) bool { return to == "" })
}

func (e *Email) isLocal() bool { return e.Host == "localhost" || net.ParseIP(e.Host).IsLoopback() }

func (e *Email) encryption() string {
	switch {
	case e.TLS != "":
		return e.TLS
	case e.Port == mail.DefaultPortSSL:
		return "implicit"
	case e.isLocal():
		return "none"
	default:
		return "starttls"
	}
}

func (e *Email) message(notice Notice) (*mail.Msg, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.Subject("[crawlgate] " + prose.ClipBytes(longestSubject, notice.Summary()))
	message.SetMessageIDWithValue(notice.id + "@crawlgate")
	message.SetGenHeader("Auto-Submitted", "auto-generated") // so that no out-of-office reply comes back
	message.SetBodyString(mail.TypeTextPlain, notice.Text())
	errs := []error{message.From(e.From)}
	for _, to := range e.recipients() {
		addresses, err := netmail.ParseAddressList(to)
		errs = append(errs, err)
		for _, address := range addresses {
			message.AddToMailAddress(address)
		}
	}
	return message, errors.Join(errs...)
}

func (e *Email) client(ctx context.Context) (*mail.Client, error) {
	encryption := e.encryption()
	config := &tls.Config{ServerName: e.Host, RootCAs: e.roots, MinVersion: tls.VersionTLS12}
	// go-mail heeds a context only while it dials, so the connection is closed under it.
	dial := func(dialing context.Context, network, address string) (net.Conn, error) {
		connection, err := new(net.Dialer).DialContext(dialing, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = connection.Close() }) // it is closed already after a clean end
		if encryption == "implicit" {
			return tls.Client(connection, config), nil
		}
		return connection, nil
	}
	port := map[string]int{"starttls": mail.DefaultPortTLS, "implicit": mail.DefaultPortSSL, "none": mail.DefaultPort}[encryption]
	options := []mail.Option{mail.WithPort(cmp.Or(e.Port, port)), mail.WithTLSConfig(config), mail.WithDialContextFunc(dial)}
	if deadline, ok := ctx.Deadline(); ok {
		options = append(options, mail.WithTimeout(time.Until(deadline)+time.Second))
	}
	if encryption != "starttls" {
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	}
	if e.Username != "" {
		options = append(options, mail.WithUsername(e.Username), mail.WithPassword(e.Password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	return mail.NewClient(e.Host, options...)
}

// mailing is one delivery of an e-mail. An attempt writes only to those whom the attempts before it left open.
type mailing struct {
	*Email
	answered map[string]error // by recipient: nil if the message went to it, or else the server's last answer
	reached  atomic.Bool
}

func (m *mailing) send(ctx context.Context, notice Notice) error {
	message, err := m.message(notice)
	if err != nil {
		return Permanent(err)
	}
	client, err := m.client(ctx)
	if err != nil {
		return Permanent(err)
	}
	server, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return classifySMTP(err)
	}
	defer client.CloseWithSMTPClient(server) //nolint:errcheck // a rude goodbye must not send it twice
	recipients, _ := message.GetRecipients() // without any, the alert is skipped
	recipients = slices.Compact(slices.Sorted(slices.Values(recipients)))
	open := slices.DeleteFunc(slices.Clone(recipients), func(to string) bool {
		answer, asked := m.answered[to]
		return asked && (answer == nil || isFinalSMTP(answer))
	})
	answers, err := transmit(server, message, open)
	if err != nil {
		return classifySMTP(err)
	}
	maps.Copy(m.answered, answers)
	return m.outcome(recipients)
}

// outcome names each recipient who has not got the message.
func (m *mailing) outcome(recipients []string) error {
	var refusals []string
	final := true
	for _, to := range recipients {
		if answer := m.answered[to]; answer == nil {
			m.reached.Store(true)
		} else {
			refusals, final = append(refusals, fmt.Sprintf("%s was refused: %v", to, answer)), final && isFinalSMTP(answer)
		}
	}
	if refusals == nil {
		return nil
	}
	err := fmt.Errorf("sent to %d of %d recipients; %s", len(recipients)-len(refusals), len(recipients), strings.Join(refusals, "; "))
	if final {
		return Permanent(err)
	}
	return err
}

// transmit sends a message to the recipients whom the server takes, and returns its answer for each.
// go-mail's own Send gives up on all of them if one is refused.
func transmit(server *smtp.Client, message *mail.Msg, recipients []string) (map[string]error, error) {
	from, _ := message.GetSender(false) // message has set it
	if err := server.Mail(from); err != nil {
		return nil, fmt.Errorf("the sender %s was refused: %w", from, err)
	}
	answers, taken := map[string]error{}, false
	for _, to := range recipients {
		answers[to] = server.Rcpt(to)
		taken = taken || answers[to] == nil
	}
	if !taken {
		return answers, nil
	}
	body, err := server.Data()
	if err == nil {
		_, err = message.WriteTo(body)
	}
	if err == nil {
		err = body.Close()
	}
	return answers, err
}

func isFinalSMTP(err error) bool {
	reply, ok := errors.AsType[*textproto.Error](err)
	return ok && reply.Code >= 500
}

func classifySMTP(err error) error {
	if isFinalSMTP(err) {
		return Permanent(err)
	}
	return err
}

func (e *Email) check() error {
	var problems problem.List
	for i, to := range e.To {
		if _, err := netmail.ParseAddressList(to); to != "" && err != nil {
			problems.Add(problem.Path{"to"}.At(i), "%q is not an e-mail address", to)
		}
	}
	if _, err := netmail.ParseAddress(e.From); e.From != "" && err != nil {
		problems.Add(problem.Path{"from"}, "%q is not an e-mail address", e.From)
	} else if e.From == "" && e.emptySetting() == "" {
		problems.Add(nil, "email needs from, the sender's address")
	}
	if strings.ContainsAny(e.Host, ":/@ ") && net.ParseIP(e.Host) == nil {
		problems.Add(problem.Path{"host"}, "host is only the server's name, such as smtp.example.org; port, username and password are settings of their own")
	}
	if e.Port < 0 || e.Port > 65535 {
		problems.Add(problem.Path{"port"}, "port is %d; give 1 to 65535", e.Port)
	}
	problem.CheckChoice(&problems, "tls", e.TLS, "starttls", "implicit", "none")
	if e.Password != "" && e.Username == "" {
		problems.Add(problem.Path{"password"}, "password needs a username")
	} else if e.Password != "" && e.Host != "" && e.encryption() == "none" && !e.isLocal() {
		problems.Add(problem.Path{"tls"}, "tls: none would send the password in the clear; use starttls or implicit")
	}
	return problems.Err()
}

func (e *Email) emptySetting() string {
	return cmp.Or(ifEmpty(strings.Join(e.To, ""), "to"), ifEmpty(e.Host, "host"))
}

func (e *Email) addSecrets(secrets *secret.Set) {
	secrets.Add("password", e.Password)
	addEncoded(secrets, "password", e.Password)
	addEncoded(secrets, "password", "\x00"+e.Username+"\x00"+e.Password)
}
