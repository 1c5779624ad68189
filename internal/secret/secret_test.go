package secret

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestHide(t *testing.T) {
	var set Set
	set.Add("API_KEY", "s3cr3t/with+odd=marks")
	set.Add("PIN_PASS", "42")
	set.Add("KEY", "KEY")
	set.AddURLPassword("STORE", "mongodb://app:p%40ss@word@db/x")
	set.AddURLPassword("WAREHOUSE", "postgres://db/x?password=hunter2hunter2&sslmode=require")
	for text, want := range map[string]string{
		"?key=s3cr3t/with+odd=marks&x=1":     "?key=${API_KEY}&x=1",
		"?key=s3cr3t%2Fwith%2Bodd%3Dmarks":   "?key=${API_KEY|query}",
		"${API_KEY} and ${KEY}":              "${API_KEY} and ${KEY}",
		"pin 42 on page 142":                 "pin ${PIN_PASS} on page 142",
		"app:p%40ss@word@db, or p@ss@word":   "app:${STORE_2}@db, or ${STORE}",
		"password=hunter2hunter2 was denied": "password=${WAREHOUSE} was denied",
	} {
		if got := set.Hide(text); got != want {
			t.Errorf("Hide(%q) = %q, want %q", text, got, want)
		}
	}
	if got := set.HideInDataURL("http://42.org/red-42?pin=42&n=421"); got != "http://42.org/red-42?pin=${PIN_PASS}&n=421" {
		t.Errorf("HideInDataURL gave %q", got)
	}
	if got := set.HideInData("42 s3cr3t/with+odd=marks"); got != "42 ${API_KEY}" {
		t.Errorf("HideInData gave %q", got)
	}
}

func TestRevealUndoesHide(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var value strings.Builder
		for range 8 + random.IntN(8) {
			value.WriteRune([]rune(`ab1 +/=&"é%<`)[random.IntN(12)])
		}
		var set Set
		set.Add("TOKEN", value.String())
		text := "/p/" + url.PathEscape(value.String()) + "?a=" + url.QueryEscape(value.String()) + "#" + value.String()
		if hidden := set.HideInRequest(text); strings.Contains(hidden, value.String()) || set.Reveal(hidden) != text {
			t.Fatalf("%q was hidden as %q and revealed as %q", text, hidden, set.Reveal(hidden))
		}
	}
}

// respell writes each character in a random one of the ways that URLs, JSON, HTML and Go allow.
func respell(random *rand.Rand, text string) string {
	var out strings.Builder
	for _, letter := range text {
		each := func(format string) (written string) {
			for _, b := range []byte(string(letter)) {
				written += fmt.Sprintf(format, b)
			}
			return written
		}
		var units string
		for _, unit := range utf16.Encode([]rune{letter}) {
			units += fmt.Sprintf([]string{`\u%04x`, `\u%04X`}[random.IntN(2)], unit)
		}
		ways := []string{each("%%%02x"), each("%%%02X"), each(`\x%02x`), units, fmt.Sprintf(`\U%08x`, letter), fmt.Sprintf("&#%d;", letter), fmt.Sprintf("&#X%04x;", letter), url.QueryEscape(string(letter))}
		if named, known := map[rune]string{'/': `\/`, '"': `\"`, '\\': `\\`, '+': "&plus;", '&': "&amp;", 'é': "&eacute;", '=': "&equals;"}[letter]; known {
			ways = append(ways, named, named)
		}
		out.WriteString(ways[random.IntN(len(ways))])
	}
	return out.String()
}

func randomSecret(random *rand.Rand) string {
	letters, value := []rune(`abcdefnuxyzQRS0123456789 +/=&"é😀%\<`), "K7"
	for range 12 + random.IntN(30) {
		value += string(letters[random.IntN(len(letters))])
	}
	return value + "z"
}

func TestEverySpellingIsHidden(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		var set Set
		value := randomSecret(random)
		set.Add("KEY", value)
		text := value
		for range 1 + random.IntN(2) {
			text = respell(random, text)
		}
		for _, hide := range []func(string) string{set.Hide, set.HideInData, set.HideInDataURL, set.HideInRequest} {
			if got := hide("a%20b &lt; " + text + " \\n."); got != "a%20b &lt; "+set.placeholderIn(got)+" \\n." {
				t.Fatalf("%q, spelt %q, was hidden as %q", value, text, got)
			}
		}
	}
}

func TestCutSecretIsHidden(t *testing.T) {
	const key = "Zq9/x+Lm4é7Tt2vB8nW5rY1cK6dH3sJ0"
	var set Set
	set.Add("KEY", key)
	for _, spelt := range []string{key, url.QueryEscape(key), strings.ReplaceAll(key, "/", `\/`)} {
		for cut := 3; cut < len(spelt); cut++ {
			if got := set.Hide(fmt.Sprintf("it starts with %q", "Bad key: "+spelt[:cut]+"…")); !regexp.MustCompile(`^it starts with "Bad key: \$\{KEY[|a-z]*\}…"$`).MatchString(got) {
				t.Errorf("cut at %d: %s", cut, got)
			}
		}
	}
	for text, want := range map[string]string{
		"key ****3sJ0 is wrong": "key ****${KEY} is wrong", `entity "vB8nW5rY1c"`: `entity "${KEY}"`, `"Zq9/x+Lm4é7T"`: `"${KEY}"`,
	} {
		if got := set.Hide(text); got != want {
			t.Errorf("Hide(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	var set Set
	set.Add("WEBHOOK", "https://10.20.30.40:8080/hooks/T0A1B2C3D4")
	set.Add("PASSWORD", "postgres-password")
	set.AddOutsideURLs("PIN_PASS", "7")
	const text = `postgres refused https://10.20.30.40:8080/?page=x7 at <input type="password">`
	if got := set.Hide(text); got != text {
		t.Errorf("Hide gave %q", got)
	}
	// Other tokens start like this one.
	set.Add("TOKEN", "eyJhbGciOiJIUzI1NiJ9.e30.Zq9xLm47Tt2vB8nW5rY1")
	const link = "https://a.org/?page=7&sig=eyJhbGciOiJIUzI1NiJ9.e30.other"
	for _, hide := range []func(string) string{set.HideInData, set.HideInDataURL, set.HideInRequest} {
		if got := hide(link); got != link {
			t.Errorf("got %q", got)
		}
	}
}

func TestRespeltRequestMeansTheSame(t *testing.T) {
	var set Set
	set.Add("KEY", "long/secret+value")
	for text, want := range map[string]string{
		"?k=long%2fsecret%2bvalue":        "?k=long%2Fsecret%2Bvalue",
		"?back=long%252fsecret%252Bvalue": "?back=long%252Fsecret%252Bvalue",
		`{"k":"long\/secret\u002Bvalue"}`: `{"k":"long/secret+value"}`,
	} {
		if hidden := set.HideInRequest(text); strings.Contains(hidden, "secret") || set.Reveal(hidden) != want {
			t.Errorf("%s was hidden as %s and revealed as %s", text, hidden, set.Reveal(hidden))
		}
	}
}

func TestWhatIsASecret(t *testing.T) {
	for want, pairs := range map[bool][]string{
		true: {
			"API_KEY=plain-words", "apikey=words", "X-Api-Key=words", "AWS_SECRET_ACCESS_KEY=words", "SHOP_TOKEN=words", "access_token=words", "DB_PASS=words", "DBPASS=words",
			"PGPASSWORD=words", "PASSWD=words", "DBPASSPROD=words", "BYPASS_TOKEN=words", "PASSPHRASE=two words", "API_KEY_2=words", "KEYWORD_API_KEY=words", "SEARCH_TOKEN=words", "SORT_KEY_SECRET=words",
			"KEY=8f3a9c2e71b04d6f", "SHOP_KEY=abcdefghijklmnopqrst", "MAPSKEY=AIzaSyD4x", "key=my-secret-value", "SHOP_KEY=ABCD-EFGH-IJKL", "KEY=1234-5678-9012", "KEY=abc123",
			"PROJECT_KEY=phc_8f3a9c2e71b04d6f", "PROJECT_API_KEY=PROJ2026",
		},
		false: {
			"KEYWORD=iphone15promax", "SEARCH_KEYWORDS=a1b2c3d4e5f6", "categoryKey=8f3a9c2e71b04d6f", "CATEGORYKEY=x1y2z3", "sort_key=price_desc", "MONKEY=x1y2z3", "PASSENGERS=2",
			"BYPASS=x1y2z3", "COMPASS=north", "PASSPORT=X1234567", "KEYBOARD=x1y2z3", "SECRETARY=x", "TOKENIZER=x", "pageToken=CAoQAA1234567", "TURKEY=x1y2z3",
			"key=kitchen-appliances", "DEPT_KEY=Smart%20TV%2055", "storeKey=new-york-5th", "KEY=cats", "spaceKey=DEV2", "tokenSymbol=1INCH", "KEY_FIELD=sku1", "SHELF_KEY=绿茶",
		},
	} {
		for _, pair := range pairs {
			if name, value, _ := strings.Cut(pair, "="); Is(name, value) != want {
				t.Errorf("Is(%s) = %t", pair, !want)
			}
		}
	}
	for name, want := range map[string]bool{"Authorization": true, "X-Auth": true, "X-Sig": true, "JSESSIONID": true, "pwd": true, "X-Author": false, "X-Design": false, "X-Category-Key": false} {
		if IsCredential(name, "plain-words") != want {
			t.Errorf("IsCredential(%s) = %t", name, !want)
		}
	}
}

func BenchmarkHideInData(b *testing.B) {
	var set Set
	set.Add("KEY", "Zq9/x+Lm47Tt2vB8nW5rY1cK6dH3sJ0")
	for b.Loop() {
		for _, text := range []string{"24.99", "A Light in the Attic", "Tom & Jerry, 20% off, in a sentence of the length that a short description has."} {
			set.HideInData(text)
		}
		set.HideInRequest("https://shop.example.org/catalogue/a-light-in-the-attic_1000/index.html?q=a%20b")
	}
}

func TestVariantsAreHidden(t *testing.T) {
	var set Set
	set.Add("KEY", "Zq8kT3vW9xmP4rL7")
	set.Add("PASS", "clé/secrète 9")
	set.Add("WORD", "пароль-один")
	set.Add("NAME", "Summer-Sale-2026")
	for _, text := range []string{"zq8kt3vw9xmp4rl7", "ZQ8KT3VW9XMP4RL7", "cl%E9%2Fsecr%E8te+9", "%EF%E0%F0%EE%EB%FC-%EE%E4%E8%ED"} {
		if hidden := set.HideInRequest(text); hidden != set.placeholderIn(hidden) || set.Reveal(hidden) != text {
			t.Errorf("%s was hidden as %s and revealed as %s", text, hidden, set.Reveal(hidden))
		}
	}
	for text, stays := range map[string]bool{"cl\xe9/secr\xe8te 9": false, "cl%e9/secr%e8te%209": false, "clÃ©/secrÃ¨te 9": false, "summer-sale-2026": true} {
		if got := set.HideInData(text); (got == text) != stays {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestSecretsInBodies(t *testing.T) {
	for body, want := range map[string]string{
		`{"auth": {"api_key" : "Zq8kT3\"vW9xmP"}, "q": "a=b"}`: `API_KEY Zq8kT3\"vW9xmP`, "q=1&user[password]=tiger": "USER_PASSWORD tiger",
		`{"key": "kitchen-appliances", "token": "USDT", "pageToken": "CAoQAA1234567"}`: "", "secret=0&sort_key=a1b2c3d4e5f6": "",
	} {
		var got string
		EachInBody(body, func(name, value string) { got += name + " " + value })
		if got != want {
			t.Errorf("%s gave %q", body, got)
		}
	}
}
