package timespan

import "time"

// InZone returns the moment at which the clocks of a zone show the date and time that wall shows in its own.
// Of a time that the zone repeats it is the first, and a time that it skips is moved forward by the gap.
// time.Date promises neither, and puts a skipped midnight on the day before.
func InZone(wall time.Time, zone *time.Location) time.Time {
	_, own := wall.Zone()
	asUTC := wall.Add(time.Duration(own) * time.Second)
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(asUTC.Add(-24*time.Hour)), offsetAt(asUTC.Add(24*time.Hour))
	if offsetAt(asUTC.Add(-before)) != before && offsetAt(asUTC.Add(-after)) == after {
		return asUTC.Add(-after).In(zone)
	}
	return asUTC.Add(-before).In(zone)
}
