package alert

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
	"github.com/crawlgate/crawlgate/internal/testing/texttest"
)

// startMailpit returns the settings that reach a real SMTP server, and the address of its API.
func startMailpit(t *testing.T, flag string) (Email, string) {
	t.Helper()
	donor := httptest.NewTLSServer(nil) // for its certificate, which is good for 127.0.0.1
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	email := Email{
		To: []string{"ops@example.org, Dàta <data@example.org>"}, From: "crawlgate@example.org",
		Host: "127.0.0.1", Username: "robot", Password: "correct-horse", roots: x509.NewCertPool(),
	}
	email.roots.AddCert(donor.Certificate())
	api := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	testenv.Custom(t, "mailpit", func(dir string, port int) []string {
		write := func(name string, content []byte) string {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
			return name
		}
		email.Port = port
		arguments := []string{
			flag, "--smtp", fmt.Sprint("127.0.0.1:", port), "--listen", api, "--database", "mail.db", "--disable-version-check", "--smtp-disable-rdns",
			"--smtp-allowed-recipients", `@example\.org$`, "--smtp-auth-file", write("users", []byte("robot:correct-horse\n")),
		}
		if flag == "--smtp-auth-allow-insecure" {
			return arguments
		}
		return append(arguments,
			"--smtp-tls-cert", write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})),
			"--smtp-tls-key", write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	})
	if err != nil {
		t.Fatal(err)
	}
	return email, "http://" + api + "/api/v1"
}

func TestEmail(t *testing.T) {
	for encryption, flag := range map[string]string{"starttls": "--smtp-require-starttls", "implicit": "--smtp-require-tls", "": "--smtp-auth-allow-insecure"} {
		t.Run("tls="+encryption, func(t *testing.T) {
			t.Parallel()
			email, api := startMailpit(t, flag)
			email.TLS = encryption
			notice := failure()
			notice.Results[2].Message += " 標題\r\nBcc: other@example.org"
			send(t, Alert{Email: &email}, notice, Delivered)

			response, err := http.Get(api + "/message/latest")
			if err != nil {
				t.Fatal(err)
			}
			var got struct {
				Subject, Text, HTML string
				To, Bcc             []struct{ Address string }
			}
			if err := errors.Join(json.NewDecoder(response.Body).Decode(&got), response.Body.Close()); err != nil {
				t.Fatal(err)
			}
			texttest.Want(t, got.Subject, "[crawlgate] forum failed at monitor: dropped", "標題 Bcc:")
			texttest.Want(t, got.Text, explanation...)
			if len(got.To) != 2 || len(got.Bcc) != 0 || got.HTML != "" {
				t.Errorf("%+v", got)
			}

			refused := func(change func(*Email), retries int, want string) {
				changed := email
				change(&changed)
				if delivery := send(t, Alert{Email: &changed, Retries: &retries}, notice, Failed); delivery.Attempts != 1 || !strings.Contains(delivery.Error, want) {
					t.Errorf("want %q at the first attempt, got %+v", want, delivery)
				}
			}
			refused(func(e *Email) { e.Password = "wrong-horse" }, 2, "535")
			refused(func(e *Email) { e.To = []string{"ops@example.com"} }, 2, "550")
			if encryption == "" {
				refused(func(e *Email) { e.TLS = "starttls" }, 0, "STARTTLS")
			} else {
				refused(func(e *Email) { e.roots = x509.NewCertPool() }, 0, "certificate")
			}
		})
	}
}

// fakeSMTP serves one connection, and returns its port.
func fakeSMTP(t *testing.T, serve func(*textproto.Conn)) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if connection, err := listener.Accept(); err == nil {
			serve(textproto.NewConn(connection))
			_ = connection.Close()
		}
	}()
	address, _ := listener.Addr().(*net.TCPAddr)
	return address.Port
}

// echoingSMTP refuses a login by quoting it.
func echoingSMTP(t *testing.T) int {
	return fakeSMTP(t, func(client *textproto.Conn) {
		_ = client.PrintfLine("220 ready")
		_, _ = client.ReadLine()
		_ = client.PrintfLine("250-hello\r\n250 AUTH PLAIN")
		login, _ := client.ReadLine()
		_ = client.PrintfLine("535 refused: %s", login)
	})
}

func TestASilentMailServerTimesOut(t *testing.T) {
	port := fakeSMTP(t, func(client *textproto.Conn) { _, _ = client.ReadLine() })
	email := &Email{To: []string{"a@example.org"}, From: "b@example.org", Host: "127.0.0.1", Port: port}
	texttest.Want(t, send(t, Alert{Email: email, Timeout: 100 * time.Millisecond, Retries: new(0)}, failure(), Failed).Error, "timed out after 100ms")
}

func TestEachRecipientIsMailedOnce(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close() //nolint:errcheck // the test is over
	answers := map[string][]string{"RCPT TO:<busy@example.org>": {"450 later", "250 ok"}, "RCPT TO:<gone@example.org>": {"550 unknown"}, "RCPT TO:<ops@example.org>": {"250 ok"}}
	mailed := make(chan string, 10)
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			client, taken := textproto.NewConn(connection), ""
			_ = client.PrintfLine("220 ready")
			for line, err := client.ReadLine(); err == nil && line != "QUIT"; line, err = client.ReadLine() {
				answer := "250 ok"
				if left := answers[line]; len(left) > 0 {
					answer, answers[line] = left[0], left[1:]
				}
				if to, found := strings.CutPrefix(line, "RCPT TO:"); found && answer == "250 ok" {
					taken += to
				} else if line == "DATA" {
					_ = client.PrintfLine("354 go on")
					_, _ = client.ReadDotBytes()
					mailed <- taken
				}
				_ = client.PrintfLine("%s", answer)
			}
			_ = connection.Close()
		}
	}()
	address, _ := listener.Addr().(*net.TCPAddr)
	email := &Email{To: []string{"ops@example.org", "gone@example.org, busy@example.org", "ops@example.org"}, From: "b@example.org", Host: "127.0.0.1", Port: address.Port}
	delivery := send(t, Alert{Email: email}, failure(), Failed)
	texttest.Want(t, delivery.Error, "sent to 2 of 3 recipients; <gone@example.org> was refused: 550")
	if len(mailed) != 2 || <-mailed != "<ops@example.org>" || <-mailed != "<busy@example.org>" || !delivery.Partial || delivery.Attempts != 2 {
		t.Errorf("%+v", delivery)
	}
}
