package scalejob

import (
	"github.com/tideline/tideline/internal/scaling/rival"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
)

// rules are the runtime's own rules, tuned on the earlier rows. The learner builds on them too.
type rules struct {
	hpa, predictive trainer.Rule
	plain           trainer.Rule // HPA at the default tolerance, where it runs on CPU
	// The rules that can be published, calibrated with the guard around them: HPA's, and the better of the two.
	reactive, best trainer.Rule
	forecast       *trainer.Forecast
	// signal is what tuned HPA saw of each row. Under a served signal, that is all
	// that anything may learn of the load.
	signal []trainer.Observation
}

func tuneRules(world *simulate.World, earlier simulate.Window, seasonal bool) (*rules, error) {
	r := &rules{hpa: rival.TuneHPA(world, earlier)}
	if world.ShowsUtilisation {
		r.plain = rival.TunePlainHPA(world, earlier)
	}
	world.Run(earlier, rival.HPA(world, r.hpa).Contender, func(step *simulate.Step) {
		seen := &step.Seen
		r.signal = append(r.signal, trainer.Observation{Time: seen.Time, Load: seen.Load, Metrics: seen.Metrics})
	})
	var err error
	r.forecast, err = rival.FitForecast(world, earlier, r.signal, seasonal)
	if err != nil {
		return nil, err
	}
	r.predictive = rival.TunePredictive(world, earlier, r.forecast)
	calibrated := func(rule trainer.Rule) trainer.Rule {
		tuned := rule.Target
		rule.Target = tuned * calibrate(world, earlier, func(factor float64) simulate.Contender {
			rule.Target = tuned * factor
			return rival.ByRule(world, rule, r.forecast).Contender
		})
		return rule
	}
	try := func(rule trainer.Rule) simulate.Trial {
		return world.Try(earlier, rival.ByRule(world, rule, r.forecast).Contender)
	}
	r.reactive, r.best = calibrated(r.hpa), calibrated(r.predictive)
	if try(r.reactive).Compare(try(r.best)) <= 0 {
		r.best = r.reactive
	}
	return r, nil
}

// rivalRun is how a rival did on the test rows.
type rivalRun struct {
	track    *simulate.Track
	settings string
}

// runRivals returns the run of each of the scorecard's rivals, by name.
func runRivals(w *simulate.World, windows windows, r *rules, stateless bool) (map[string]rivalRun, error) {
	optimum, err := w.Optimum(windows.test)
	if err != nil {
		return nil, err
	}
	run := func(world *simulate.World, other rival.Rival) rivalRun {
		return rivalRun{world.Follow(windows.test, other.Contender, nil), other.Settings}
	}
	runs := map[string]rivalRun{
		scorecard.Optimum:    run(w, rival.Rival{Contender: optimum}),
		scorecard.Static:     run(w, rival.Static(w, windows.earlier)),
		scorecard.HPA:        run(w, rival.HPA(w, rival.HPAAt70(w.Spec.Step))),
		scorecard.HPATuned:   run(w, rival.HPA(w, r.hpa)),
		scorecard.Predictive: run(w, rival.Predictive(w, r.predictive, r.forecast)),
		scorecard.Knative:    run(w, rival.Knative(w, windows.earlier)),
	}

	if w.ShowsUtilisation {
		runs[scorecard.HPAPlain] = run(w, rival.HPA(w, r.plain))
	}

	// The real HPA on a Deployment orders any size at any time.
	// That adds nothing to a job that has this freedom, or whose resizes are instant.
	resize := w.Spec.Resize
	instant := resize.BootSteps+resize.DrainSteps == 0
	alreadyFree := resize.Overlap && w.Spec.AnySize()
	if stateless && !instant && !alreadyFree && !w.Spec.HasRingTerms() {
		free := *w
		free.Spec.Actions = nil
		free.Spec.Resize.Overlap = true
		free.Spec.Resize.Serial = false
		free.Spec.CooldownSteps = 0
		runs[scorecard.HPAOverlap] = run(&free, rival.HPA(&free, rival.TuneHPA(&free, windows.earlier)))
	}
	return runs, nil
}
