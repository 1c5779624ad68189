package fetch

import (
	"net/http"
	"strings"
	"testing"
)

func TestBodiesGoOnlyWhereCredentialsMay(t *testing.T) {
	var headers Headers
	headers.Trusted.AddStart("https://shop.test/")
	headers.Trusted.AddStart("http://plain.test/")
	headers.Secure.AddStart("https://shop.test/")
	rules := Redirects{Most: 1, Trusts: headers.Trusts}
	for way, want := range map[string]bool{
		"https://shop.test/ /b": true, "https://shop.test/ https://www.shop.test/": true, "http://cdn.test/ https://cdn.test/": true, "http://plain.test/ https://shop.test/": true,
		"https://shop.test/ https://cdn.test/": false, "https://shop.test/ https://shop.test:8443/": false, "https://shop.test/ http://shop.test/": false,
		"https://shop.test/ http://plain.test/": false, "http://plain.test/ http://shop.test/": false,
	} {
		from, to, _ := strings.Cut(way, " ")
		post := Request{URL: from, Method: http.MethodPost, Body: "password=1"}
		if next, failure := rules.follow(post, Redirect{to, true}); (failure == nil) != want || (next.Body != "") != want {
			t.Errorf("a 307, %s: got %v, %v", way, next, failure)
		}
		if next, failure := rules.follow(post, Redirect{Location: to}); failure != nil || next.Method+next.Body != "" {
			t.Errorf("a 302, %s: got %v, %v", way, next, failure)
		}
	}
}

func TestALargePageWaitsForRoomAfterARedirect(t *testing.T) {
	if next, err := (Redirects{Most: 1}).follow(Request{URL: "http://h/", MakeRoom: func(int64) {}}, Redirect{Location: "/b"}); err != nil || next.MakeRoom == nil {
		t.Errorf("got %v, %v", next, err)
	}
}

func FuzzRefresh(f *testing.F) {
	f.Add(`<base href=/a/><meta http-equiv=refresh content="0; URL = 'b?c'">`, "1,url=/x")
	f.Fuzz(func(t *testing.T, body, header string) {
		target := RefreshTarget("http://h/a/b", http.Header{"Content-Type": {"text/html"}, "Refresh": {header}}, []byte(body), "")
		if target != "" && !strings.HasPrefix(target, "http://") && !strings.HasPrefix(target, "https://") {
			t.Errorf("it leads to %q", target)
		}
	})
}

func TestRefreshes(t *testing.T) {
	meta := func(content string) string { return `<meta http-equiv="refresh" content="` + content + `">` }
	for body, want := range map[string]string{
		meta("0;url=/new"): "/new", meta(" 5 ; URL = 'new' "): "/a/new", meta("0.5,/new?a=1&amp;b=2"): "/new?a=1&b=2", meta("30; url=/new"): "/new", meta("2;url=?id=2"): "/a/b?id=2",
		"<body><META CONTENT='0;URL=/new' HTTP-EQUIV = Refresh>": "/new", `<base href="/shop/">` + meta("0;url=new"): "/shop/new", meta("0"): "/a/b",
		"<meta charset=gbk>" + meta("0;url=/s?q=\xb2\xe8"): "/s?q=%B2%E8", meta("soon") + meta("0;url=/new") + meta("0;url=/other"): "/new",
		"<noscript>" + meta("0;url=/plain") + "</noscript>" + meta("0;url=/new"): "/new",

		meta("5"): "", meta("5;url=/a/b"): "", meta("30;url=?t=17"): "", meta("1800;url=/logout"): "", meta("0;url=#top"): "", meta("0;url=app://open"): "", meta(""): "",
		"<noscript>" + meta("0;url=/new") + "</noscript>": "", "<!--" + meta("0;url=/new") + "-->": "", "<script>'" + meta("0;url=/new") + "'</script>": "",
		"<template>" + meta("0;url=/new") + "</template>": "", `{"html": "<meta http-equiv=refresh content=0;url=/new>"}`: "",
	} {
		if got := RefreshTarget("http://h/a/b", http.Header{"Content-Type": {"text/html"}}, []byte(body), ""); strings.TrimPrefix(got, "http://h") != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}
