package controller

import (
	"context"
	"slices"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/kube"
)

// sharedLease is the one Lease of all the services that act.
type sharedLease struct {
	*kube.Lease
	// wanted gets a notice when such a service has a policy.
	// Without one a replica could only keep the other from acting.
	wanted chan struct{}
}

// newSharedLease returns nil where none is needed.
func newSharedLease(file *config.File) (*sharedLease, error) {
	mayAct := file.Discovery != nil || slices.ContainsFunc(file.Services, (*config.Config).Acting)
	if file.Lease == nil || !mayAct {
		return nil, nil
	}
	lease, err := kube.NewLease(file.Lease)
	return &sharedLease{lease, make(chan struct{}, 1)}, err
}

// hold contends for the lease once it is wanted, and hands it over when ctx ends.
func (l *sharedLease) hold(ctx context.Context, problems *problems) {
	if l == nil {
		return
	}
	select {
	case <-ctx.Done():
		return
	case <-l.wanted:
		l.Run(ctx, func(err error) { problems.report("lease", err) })
	}
	problems.report("lease", l.Release(context.WithoutCancel(ctx)))
}
