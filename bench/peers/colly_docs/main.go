// Command colly_docs takes each page's title and headings from a manual, and
// follows every link, written the usual way on colly and batched MongoDB upserts.
//
// Usage: colly_docs BASE_URL MONGO_URI css|xpath
package main

import (
	"context"
	"fmt"
	"log"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/gocolly/colly/v2"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	base, err := url.Parse(os.Args[1])
	must(err)
	client, err := mongo.Connect(options.Client().ApplyURI(os.Args[2]))
	must(err)

	var mu sync.Mutex
	var pending []mongo.WriteModel
	scraped := map[string]bool{} // colly now and then fetches a page twice
	flush := func() {
		if len(pending) > 0 {
			_, err := client.Database("colly_docs").Collection("pages").BulkWrite(context.Background(), pending, options.BulkWrite().SetOrdered(false))
			must(err)
		}
		pending = nil
	}
	save := func(address, title string, headings []string) {
		mu.Lock()
		defer mu.Unlock()
		scraped[address] = true
		page := bson.M{"title": title, "headings": headings}
		pending = append(pending, mongo.NewReplaceOneModel().SetFilter(bson.M{"_id": address}).SetReplacement(page).SetUpsert(true))
		if len(pending) >= 500 {
			flush()
		}
	}
	follow := func(page *colly.Request, href string) {
		// colly would fetch a page again for each fragment.
		if href, _, _ = strings.Cut(href, "#"); href != "" {
			_ = page.Visit(href) // fails for pages already visited, and for other hosts
		}
	}

	c := colly.NewCollector(colly.Async(), colly.AllowedDomains(base.Hostname()))
	must(c.Limit(&colly.LimitRule{DomainGlob: "*", Parallelism: 32}))
	if os.Args[3] == "css" {
		c.OnHTML("html", func(e *colly.HTMLElement) {
			save(e.Request.URL.String(), e.ChildText("head > title"), e.ChildTexts("h1, h2"))
		})
		c.OnHTML("a[href]", func(e *colly.HTMLElement) { follow(e.Request, e.Attr("href")) })
	} else {
		c.OnXML("/html", func(e *colly.XMLElement) {
			save(e.Request.URL.String(), e.ChildText("//head/title"), e.ChildTexts("//*[self::h1 or self::h2]"))
		})
		c.OnXML("//a[@href]", func(e *colly.XMLElement) { follow(e.Request, e.Attr("href")) })
	}
	must(c.Visit(os.Args[1] + "/index.html"))
	c.Wait()
	flush()
	fmt.Println("scraped", len(scraped))
}
