package jenkins_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/crawlgate/crawlgate/jenkins"
	"github.com/crawlgate/crawlgate/monitors"
)

func ExampleWriteJUnit() {
	results := []monitors.Result{{Stage: "monitor", Name: "items", Item: "book", Status: monitors.Fail, Message: "no item was stored"}}
	if err := jenkins.WriteJUnit(os.Stdout, "shop", results); err != nil {
		log.Fatal(err)
	}
	// Output:
	// <?xml version="1.0" encoding="UTF-8"?>
	// <testsuites name="shop" tests="1" failures="1" errors="0">
	//   <testsuite name="shop.monitor" tests="1" failures="1" errors="0" skipped="0">
	//     <properties>
	//       <property name="verdict" value="fail"></property>
	//     </properties>
	//     <testcase classname="shop.monitor" name="items [book]">
	//       <failure message="no item was stored">no item was stored</failure>
	//     </testcase>
	//   </testsuite>
	// </testsuites>
}

func ExampleJenkinsfile() {
	text, err := jenkins.Jenkinsfile(jenkins.Job{
		Cron:      "H 4 * * 1-5",
		Pipelines: []jenkins.Pipeline{{File: "shop.yaml", Name: "shop", Secrets: []string{"SHOP_TOKEN"}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(text) {
		if strings.Contains(line, "('H ") || strings.Contains(line, "SHOP_TOKEN") || strings.Contains(line, "crawlgate load") {
			fmt.Println(strings.TrimSpace(line))
		}
	}
	// Output:
	// cron('H 4 * * 1-5')
	// SHOP_TOKEN = credentials('SHOP_TOKEN')
	// sh 'crawlgate load shop.yaml --run "$CRAWLGATE_RUN" --out "$CRAWLGATE_DATA/output/shop/$CRAWLGATE_RUN"'
}
