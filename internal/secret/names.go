package secret

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// These read a name as wordsOf writes it.
var (
	// Words that only sound like a credential.
	lookalike = regexp.MustCompile(`\w*key(?:word|board|note|space|frame|stone|phrase)\w*|\w*pass(?:enger|port|age|ive|ion|ed\b|es\b|ing|thr)\w*|` +
		`\b(?:(?:by|com|encom|sur|over|under|tres)pass|(?:mon|don|tur|hoc|joc|whis|mic|hot|turn|low)keys?|secretar\w+|tokeni[sz]\w+|author(?:s|ity|ed)?)\b`)
	// Keys and tokens that say which data is wanted.
	selecting = regexp.MustCompile(`\b(?:(?:sort|order|group|filter|facet|partition|foreign|row|cache|item|product|page|date|(?:sub)?category|cat|department|section|topic|tag|brand|` +
		`lang|language|locale|region|country|city) ?keys?|key (?:field|column|word)s?|(?:page|next|continuation|cursor) ?token|` +
		`token ?(?:address|contract|mint|symbol|name|type|count|limit)(?:e?s)?)\b`)
	// Such a key is a label like PROJ2026, unless it is as long as a generated one.
	labelling  = regexp.MustCompile(`\b(?:project|space|issue|board|team|course|event|dataset) ?keys?\b`)
	preference = regexp.MustCompile(`\b(?:region|country|city|location|zip|post(?:al)?|store|market|currency|lang|language|locale|timezone|theme)(?: ?(?:id|code))? *$`)
	password   = regexp.MustCompile(`passw|pwd|\bpw\b|secret|kennwort|senha|contraseña`)
	userName   = regexp.MustCompile(`^(?:u|log)$|(?:user|login|mail|account|name|benutzer|usuario|\buid)(?: ?(?:id|address))? *$`)
	credential = regexp.MustCompile(`token|secret|pass|api ?key|` +
		`(?:access|private|auth|app|client|consumer|licen[cs]e|subscription|signing|routing|integration|service|account|master|admin|encryption|session|user|ssh) ?key`)
	credHeader = regexp.MustCompile(`auth|cookie|pwd|\bsig\b|signature|sess(?:ion|id)|credential`)

	wordBreak   = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	nonLetters  = regexp.MustCompile(`\PL+`)
	valuePart   = regexp.MustCompile(`[^-_ .,:/+&]+`)
	plainPart   = regexp.MustCompile(`^(?:\p{Lu}?[\p{Ll}\p{Lo}]{1,15}|\p{Lu}{1,3}|\d{1,4}|\d{1,2}\pL{1,2})$`)
	unspeakable = regexp.MustCompile(`(?i)[b-df-hj-np-tv-xz]{5}|key\b|pass\b|passw|secret|token`)

	// A parameter of a form, or a member of JSON whose value is a string.
	bodyMember = regexp.MustCompile(`(?:^|&)([^=&"]+)=([^&]+)|"([^"\\]+)"\s*:\s*"((?:[^"\\]|\\.)+)"`)

	urlPassword = regexp.MustCompile(`://[^/:@\s]*:(\S+)@|(?i:[?&;\s](?:ssl)?password=)([^&\s]+)`)
)

// wordsOf returns the words of a name such as X-Api-Key, apiKey or API_KEY_2 that could name a credential.
func wordsOf(name string) string {
	words := strings.ToLower(nonLetters.ReplaceAllString(wordBreak.ReplaceAllString(name, "$1 $2"), " "))
	return selecting.ReplaceAllString(lookalike.ReplaceAllString(words, ""), "")
}

// IsName reports whether a variable of this name may hold a secret.
func IsName(name string) bool {
	words := wordsOf(name)
	return credential.MatchString(words) || strings.Contains(words, "key")
}

// Is reports whether a variable or a URL's parameter holds a secret. Where the
// name says only that it is some key, as SHOP_KEY does, the value decides.
func Is(name, value string) bool {
	words := wordsOf(name)
	if len(value) < longPiece {
		words = labelling.ReplaceAllString(words, "")
	}
	return credential.MatchString(words) || strings.Contains(words, "key") && !readsAsWords(value)
}

// IsCredential reports whether a header, a cookie or an input of a login form holds a secret.
func IsCredential(name, value string) bool {
	return Is(name, value) || credHeader.MatchString(wordsOf(name))
}

// IsCertain reports whether the name of a secret leaves no doubt. A cookie, some key, or a bare token or pass may be ordinary data.
func IsCertain(name string) bool {
	words := strings.TrimSpace(wordsOf(name))
	return !slices.Contains([]string{"cookie", "token", "pass"}, words) && (credential.MatchString(words) || credHeader.MatchString(words) || IsPassword(name))
}

// IsPassword reports whether a name says password, in which case any value is a secret.
func IsPassword(name string) bool { return password.MatchString(wordsOf(name)) }

// IsLoginSecret reports whether a variable that is typed into an input of a login form may be a secret.
// A user's name is none, nor is a switch such as 1, en or true.
func IsLoginSecret(input, variable, value string) bool {
	return len(value) > 3 && value != "true" && value != "false" && !userName.MatchString(wordsOf(input)) && !userName.MatchString(wordsOf(variable))
}

// EachInBody calls add with the secrets in a form or a JSON body.
func EachInBody(body string, add func(name, value string)) {
	for _, match := range bodyMember.FindAllStringSubmatch(body, -1) {
		name, value := match[1]+match[3], match[2]+match[4]
		if len(value) > 3 && IsPassword(name) || len(value) >= TokenLength && Is(name, value) {
			EachCredential(strings.Trim(nonLetters.ReplaceAllString(name, "_"), "_"), value, add)
		}
	}
}

// readsAsWords reports whether a value is like kitchen-appliances or "Smart TV 55", and unlike anything generated.
func readsAsWords(value string) bool {
	if plain, err := url.QueryUnescape(value); err == nil {
		value = plain
	}
	parts := valuePart.FindAllString(value, -1)
	isWord := func(part string) bool { return len(nonLetters.ReplaceAllString(part, "")) >= 3 }
	return !unspeakable.MatchString(value) && (len(value) < shortLength || slices.ContainsFunc(parts, isWord)) &&
		!slices.ContainsFunc(parts, func(part string) bool { return !plainPart.MatchString(part) })
}

// EachURLPassword calls add with the password in an address, even a malformed one.
func EachURLPassword(name, address string, add func(name, value string)) {
	for _, match := range urlPassword.FindAllStringSubmatch(address, -1) {
		password := match[1] + match[2]
		if plain, err := url.PathUnescape(password); err == nil {
			add(name, plain)
		}
		add(name, password)
	}
}

// EachCredential calls add with the secret parts of a header or form value:
// what follows "Bearer", each long cookie that is no preference, or else the whole.
func EachCredential(name, value string, add func(name, value string)) {
	name = strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	if _, credential, found := strings.Cut(value, " "); found && strings.HasSuffix(name, "AUTHORIZATION") {
		value = credential
	}
	if name != "COOKIE" {
		add(name, value)
		return
	}
	for cookie := range strings.SplitSeq(value, ";") {
		cookieName, content, _ := strings.Cut(cookie, "=")
		if IsCredential(cookieName, content) || !readsAsWords(content) && !preference.MatchString(wordsOf(cookieName)) {
			add(name, value)
			if len(content) >= TokenLength {
				add(name, content)
			}
		}
	}
}

// Digest tells secrets from other ones, and is too slow to guess them by.
func Digest(salt string, values []string) string {
	if len(values) == 0 {
		return ""
	}
	const rounds = 50_000
	key, _ := pbkdf2.Key(sha256.New, strings.Join(values, "\x00"), []byte("crawlgate secrets "+salt), rounds, 16) // the length is valid
	return hex.EncodeToString(key)
}
