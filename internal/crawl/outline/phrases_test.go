package outline

import (
	"slices"
	"testing"
)

func TestPhrasebooks(t *testing.T) {
	const refuses, tells, neither = "a refusal", "a notice", "neither"
	for text, want := range map[string]string{
		"solve the recaptcha": refuses, "userratelimitexceeded": refuses, "«access denied»": refuses, "you were rate-limited": refuses, "\xff verify that you": refuses, "we are under maintenance": refuses,
		"sorry—no matching products": tells, "0 results": tells, "keine treffer": tells, "we couldn’t find it": tells, "nothing": tells, "товары не найдены": tells, "暂无商品": tells,
		"10 results": neither, "an accurate limit": neither, "you can find it": neither, "casino results": neither, "": neither,
	} {
		if refused, told := refusalsIn(text), notice.find(text); (refused != nil) != (want == refuses) || (told != nil) != (want == tells) {
			t.Errorf("%q has %q and %q, want %s", text, refused, told, want)
		}
	}
}

func TestCaptchasKeepTheirNames(t *testing.T) {
	if got := refusalsIn("solve the captcha. protected by recaptcha"); !slices.Equal(got, []string{"captcha", "recaptcha"}) {
		t.Errorf("got %q", got)
	}
}
