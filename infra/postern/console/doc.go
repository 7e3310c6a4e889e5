// Package console serves a stack's events as web pages, from the operator's own machine.
// It calls the same operations as the command line, and loads nothing from the network.
//
// It refuses a request that lacks its token, names another host or comes from another origin.
// A page words an action from the plan that operator makes for it, and offers none that would have no effect.
// An action is refused if the event has finished or been acted on since the page showed it, so an old tab cannot repeat one.
// A bulk redrive takes only the events that its confirmation showed, oldest first. Only one runs at a time.
//
// While its tab is visible, the list of events reads about 50 records and 16 index pages every 3 seconds.
// The overview reads 200 records, the index of unfinished events and up to 200 lines every 10 seconds,
// and up to 25 records of each of the 40 longest.
// The page of dead letters reads every dead record once, for 10 seconds at most.
package console
