package start

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/problem"
)

// Check finds the mistakes in a start and in all of its values, and sets Origins and Each.Names.
func (s *Start) Check() error {
	total, err := weburl.CountRanges(s.Template())
	if err == nil && s.Each != nil {
		err = s.checkNames(total)
	}
	if err != nil {
		return err
	}
	// Past the host, the ranges' first text stands for the others.
	host := hostInTemplate.FindString(s.URL)
	var rest string
	for rest = range weburl.ExpandRanges(s.Template()[len(host):]) {
		break
	}
	var origins []string
	hosts, known, count := weburl.ExpandRanges(host), map[string]bool{}, int64(0)
	for values, err := range s.Each.all {
		if err != nil {
			return err
		}
		count += total
		if count > weburl.MostURLs {
			return errTooMany
		}
		for host := range hosts {
			request, err := s.request(host+rest, values)
			if err != nil {
				return values.placed(err)
			}
			// Normalising is slow, so it is done once for each host as it is written.
			if written := hostAsWritten.FindString(request.URL); !known[written] {
				address, err := weburl.ParseWritten(request.URL)
				if err != nil {
					return values.placed(err)
				}
				origin, _ := weburl.Split(address)
				known[written], origins = true, append(origins, origin)
			}
		}
	}
	s.Origins = origins
	return nil
}

var (
	hostAsWritten = regexp.MustCompile(`^[^/]*/*[^/?#]*`)
	// A value may bring the scheme, as in {base}/list.
	hostInTemplate = regexp.MustCompile(`^(?:[^/?#]*://)?[^/?#]*`)
)

var errTooMany = fmt.Errorf("each makes more than %d requests; split them over several starts", weburl.MostURLs)

// checkNames finds the values that the request uses. total is the number of requests for each combination.
func (s *Start) checkNames(total int64) error {
	e := s.Each
	e.Used, e.Names = placeholders(s.URL), slices.Sorted(maps.Keys(e.Lists))
	if (e.File == "") == (len(e.Lists) == 0) {
		return errors.New("each is lists of values by name, such as {country: [AT, BE]}, or the name of a CSV file")
	}
	for _, name := range e.Used {
		if e.File == "" && !slices.Contains(e.Names, name) {
			return fmt.Errorf("the URL has {%s}, and each has no such list%s", name, problem.Suggest(name, e.Names))
		}
	}
	for _, name := range e.Names {
		total *= int64(len(e.Lists[name]))
		if total == 0 {
			return fmt.Errorf("the list %s is empty, so there is nothing to fetch", name)
		} else if total > weburl.MostURLs {
			return errTooMany
		}
	}
	// Braces in a body may be its own, as in GraphQL, so those count only if there is such a value.
	others := placeholders(s.Body + " " + strings.Join(slices.Collect(maps.Values(s.Headers)), " "))
	if e.Wanted = append(e.Wanted, others...); len(e.Used)+len(others) == 0 {
		e.Wanted = nil // only the page reads the values, under names that are not known here
	}
	for values, err := range e.all {
		if err != nil {
			return err
		}
		e.Names = slices.Sorted(maps.Keys(values.byName))
		break
	}
	e.Used = append(e.Used, slices.DeleteFunc(others, func(name string) bool { return !slices.Contains(e.Names, name) })...)
	return nil
}
