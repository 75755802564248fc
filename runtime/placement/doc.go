// Package placement decides which machine runs each VM of a tenant, so that a
// data center keeps as much room to grow as it can.
//
// A scheduler keeps one [DataCenter] in memory. It describes the size that it
// wants tenants to have in a [Request], gets a [Plan] back, and applies the plan
// or drops it. Arriving, growing, shrinking and leaving are all the same
// request. An [Instance] is a data center and one request in a single document.
//
// A [Method] makes the choices: a trained [Policy] from [Load], [Greedy], [MFIP],
// or a [Rule] of the caller's own. Capacities, limits and the budget of
// migrations are enforced here, whatever the method would like. A migration
// takes one running VM to another machine, and a plan lists each as a [Move].
//
// Elasticity is the least free share of any machine's cores or memory or of any
// link. Links follow the hose model: a tenant puts on each link the lesser of
// its VMs' bandwidth below the link and above it.
//
// The package reads no clock and keeps no global state: the same data center,
// request and method give the same plan.
//
// # For trainers only
//
// A scheduler needs none of [Search], [Shortlist], [Candidate], [Decision],
// [FeatureNames], [MaxCandidates], [NewPolicy], [Policy.Search] and [Policy.File].
// They let a trainer, in another module, learn from the very search that serves.
package placement
