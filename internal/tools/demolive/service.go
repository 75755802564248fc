package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/tideline/tideline/internal/testkit/rig"
)

// service deals requests out to its workers in turn, and keeps its own books. A request that a worker refuses is lost.
type service struct {
	name string
	rig  *rig.Rig
	*httptest.Server

	mutex            sync.Mutex
	ready            []worker
	wanted, changing int // changing counts the workers that boot or drain
	settled          time.Time
	offered, served  int
	seconds          map[int64]tally // by the Unix time at which each ends
	lives            []*life
	orders           []order
	onOrder          func() // called once, after the next order is carried out and before it is answered
}

type worker struct {
	*rig.Process
	url  string
	life *life
}

// life is when a worker is paid for. It has no end yet while the worker runs.
type life struct{ began, ended time.Time }

type tally struct {
	offered, served int
	workerSeconds   float64
}

func (t tally) cost() float64 { return t.workerSeconds + unservedPrice*float64(t.offered-t.served) }

// order is what the controller asked, and the state in which that found the service.
type order struct {
	Key      string
	From, To int

	at       time.Time
	size     int
	resizing bool
}

func newService(name string, r *rig.Rig) *service {
	s := &service{name: name, rig: r, seconds: map[int64]tally{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /work", s.serve)
	routes.HandleFunc("GET /metrics", s.metrics)
	routes.HandleFunc("GET /size", func(w http.ResponseWriter, _ *http.Request) {
		size := s.size()
		fmt.Fprintf(w, `{"wanted": %d, "ready": %d, "resizing": %t}`, size.wanted, size.ready, size.resizing)
	})
	routes.HandleFunc("POST /size", s.takeOrder)
	s.Server = httptest.NewServer(routes)
	return s
}

func (s *service) serve(w http.ResponseWriter, _ *http.Request) {
	second, url := time.Now().Unix()+1, ""
	s.mutex.Lock()
	s.offered++
	if len(s.ready) > 0 {
		url = s.ready[s.offered%len(s.ready)].url
	}
	s.mutex.Unlock()
	served := url != "" && rig.Answers(url+"/work")

	s.mutex.Lock()
	defer s.mutex.Unlock()
	t := s.seconds[second]
	t.offered++
	if served {
		s.served++
		t.served++
	} else {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	s.seconds[second] = t
}

func (s *service) metrics(w http.ResponseWriter, _ *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	fmt.Fprintf(w, "demo_requests_total{service=%q} %d\n", s.name, s.offered)
	fmt.Fprintf(w, "demo_served_total{service=%q} %d\n", s.name, s.served)
	fmt.Fprintf(w, "demo_workers_ready{service=%q} %d\n", s.name, len(s.ready))
}

// takeOrder obeys whatever comes, so that a wrong order shows.
func (s *service) takeOrder(w http.ResponseWriter, r *http.Request) {
	size := s.size()
	o := order{at: time.Now(), size: size.wanted, resizing: size.resizing}
	if err := json.NewDecoder(r.Body).Decode(&o); err != nil || o.To < 1 || o.To > 2*maxWorkers {
		http.Error(w, "not an order that this machine can take", http.StatusBadRequest)
		return
	}
	s.resize(o.To)
	s.mutex.Lock()
	hook := s.onOrder
	s.orders, s.onOrder = append(s.orders, o), nil
	s.mutex.Unlock()
	if hook != nil {
		hook()
	}
}

type size struct {
	wanted, ready int
	resizing      bool
	settled       time.Time // when the last resize ended
}

func (s *service) size() size {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return size{s.wanted, len(s.ready), s.changing > 0, s.settled}
}

// resize starts workers, or takes them out of service, and does not wait for them.
func (s *service) resize(to int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change := func(work func()) {
		s.changing++
		s.rig.Go(func() {
			work()
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.changing--
			s.settled = time.Now()
		})
	}
	for ; s.wanted < to; s.wanted++ {
		paid := &life{began: time.Now()}
		s.lives = append(s.lives, paid)
		change(func() {
			if err := s.boot(paid); err != nil {
				s.rig.Fail(fmt.Errorf("a worker of %s: %w", s.name, err))
			}
		})
	}
	for ; s.wanted > to && len(s.ready) > 0; s.wanted-- {
		leaving := s.ready[0]
		s.ready = s.ready[1:]
		change(func() { s.retire(leaving) })
	}
}

func (s *service) boot(paid *life) error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	w := worker{url: "http://" + listener.Addr().String(), life: paid}
	socket, err := listener.File()
	_ = listener.Close()
	if err != nil {
		return err
	}
	inheritSocket := func(c *exec.Cmd) { c.ExtraFiles = []*os.File{socket} }
	w.Process, err = s.rig.Start("workers.log", inheritSocket, self, workerRole)
	_ = socket.Close()
	if err != nil {
		return err
	}
	if !rig.Answers(w.url + "/ready") {
		return fmt.Errorf("%s did not boot", w.url)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.ready = append(s.ready, w)
	return nil
}

func (s *service) retire(w worker) {
	_ = s.rig.SleepUntil(time.Now().Add(drain)) // it ends either way
	w.Kill()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	w.life.ended = time.Now()
}

// between sums the books from one whole second to another, which has passed.
func (s *service) between(from, to time.Time) (sum tally) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for second := from.Unix() + 1; second <= to.Unix(); second++ {
		sum.offered += s.seconds[second].offered
		sum.served += s.seconds[second].served
	}
	for _, l := range s.lives {
		end := to.Sub(from)
		if !l.ended.IsZero() {
			end = min(end, l.ended.Sub(from))
		}
		sum.workerSeconds += max(end-max(l.began.Sub(from), 0), 0).Seconds()
	}
	return sum
}

// books returns the orders so far, and the requests of each second.
func (s *service) books() ([]order, map[int64]tally) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.orders), maps.Clone(s.seconds)
}
