package cassandra

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
)

const (
	// ycsbRows are few and small, since the nodes' rate limit holds for loading too.
	ycsbRows = 600
	// Each row of ballast is this large, so that a join has something to stream.
	ballastBytes = 128 << 10
)

func (r *Ring) connect() (*gocql.Session, error) {
	config := gocql.NewCluster(r.Seed())
	config.Consistency, config.NumConns = gocql.Quorum, 1
	config.Timeout, config.ConnectTimeout = 20*time.Second, 20*time.Second
	return config.CreateSession()
}

// Fill makes YCSB's table and loads it, and adds some megabytes besides.
func (r *Ring) Fill(megabytes int) error {
	session, err := r.connect()
	if err != nil {
		return err
	}
	defer session.Close()
	for _, statement := range []string{
		fmt.Sprintf("CREATE KEYSPACE ycsb WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': %d}",
			Replicas),
		"CREATE TABLE ycsb.usertable (ycsb_key varchar PRIMARY KEY, field0 varchar)",
		"CREATE TABLE ycsb.ballast (id int PRIMARY KEY, data blob)",
		"CREATE TABLE ycsb.audit (id int PRIMARY KEY, word text)",
	} {
		if err := session.Query(statement).ExecContext(r.rig.Ctx); err != nil {
			return err
		}
	}
	for id := range megabytes << 20 / ballastBytes {
		data := make([]byte, ballastBytes)
		_, _ = rand.Read(data) // it never fails
		insert := session.Query("INSERT INTO ycsb.ballast (id, data) VALUES (?, ?)", id, data)
		if err := insert.ExecContext(r.rig.Ctx); err != nil {
			return err
		}
	}
	words := r.YCSB("load")
	return r.rig.Run(filepath.Join(r.folder, "load.log"), nil, words[0], words[1:]...)
}

// YCSB returns go-ycsb's command line for workload B, which is 95% reads, at quorum. The phase is load or run.
func (r *Ring) YCSB(phase string, more ...string) []string {
	words := []string{filepath.Join(r.tools, "go-ycsb"), phase, "cassandra", "--threads", "20"}
	for _, property := range []string{
		"cassandra.cluster=" + r.Seed(), "cassandra.keyspace=ycsb", "cassandra.connections=1",
		fmt.Sprint("recordcount=", ycsbRows), "fieldcount=1", "fieldlength=1000",
		"readproportion=0.95", "updateproportion=0.05", "requestdistribution=zipfian",
		// Its profiler listens on every interface unless it is told otherwise.
		"debug.pprof=127.0.0.1:0",
	} {
		words = append(words, "-p", property)
	}
	return append(words, more...)
}

// Audit writes a row of its own at quorum every second, and remembers those that were acknowledged.
type Audit struct {
	ring         *Ring
	session      *gocql.Session
	stop         context.CancelFunc
	stopped      chan struct{}
	acknowledged map[int]string
}

// StartAudit follows Fill.
func (r *Ring) StartAudit() (*Audit, error) {
	session, err := r.connect()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(r.rig.Ctx)
	a := &Audit{ring: r, session: session, stop: stop, stopped: make(chan struct{}), acknowledged: map[int]string{}}
	r.rig.Go(func() {
		defer close(a.stopped)
		for id, ticks := 0, time.Tick(time.Second); ctx.Err() == nil; id++ {
			word := rand.Text()
			if session.Query("INSERT INTO ycsb.audit (id, word) VALUES (?, ?)", id, word).ExecContext(ctx) == nil {
				a.acknowledged[id] = word
			}
			<-ticks
		}
	})
	return a, nil
}

// Finish reads every acknowledged row back at quorum, and counts those that are missing or changed.
func (a *Audit) Finish() (acknowledged, lost int, err error) {
	a.stop()
	<-a.stopped
	a.session.Close()
	session, err := a.ring.connect()
	if err != nil {
		return 0, 0, err
	}
	defer session.Close()
	for id, written := range a.acknowledged {
		var word string
		err := session.Query("SELECT word FROM ycsb.audit WHERE id = ?", id).ScanContext(a.ring.rig.Ctx, &word)
		if err != nil && !errors.Is(err, gocql.ErrNotFound) {
			return 0, 0, err
		}
		if word != written {
			lost++
		}
	}
	return len(a.acknowledged), lost, nil
}
