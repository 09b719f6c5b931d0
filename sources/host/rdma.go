package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"railscope/internal/agent/snapshot"
)

// keyCounters are read at every interval: those that the host profile maps. Each file is a
// system call or a firmware command, so the rest are details, which are read with the settings.
var keyCounters = []string{
	// Every driver that has counters/.
	"port_rcv_data", "port_xmit_data", "port_rcv_packets", "port_xmit_packets",
	// mlx5, and newer bnxt_re.
	"np_cnp_sent", "rp_cnp_handled", "rp_cnp_ignored", "np_ecn_marked_roce_packets", "roce_adp_retrans",
	"local_ack_timeout_err", "packet_seq_err", "out_of_sequence", "duplicate_request", "rnr_nak_retry_err",
	"out_of_buffer", "req_transport_retries_exceeded",
	// bnxt_re.
	"rx_bytes", "tx_bytes", "rx_pkts", "tx_pkts", "np_cnp_pkts", "tx_cnp_pkts", "rx_cnp_pkts", "rx_ecn_marked_pkts",
	"to_retransmits", "seq_err_naks_rcvd", "oos_drop_count", "dup_req", "rnr_naks_rcvd", "rx_out_of_buffer", "max_retry_exceeded",
	// irdma.
	"ip4InOctets", "ip4OutOctets", "ip6InOctets", "ip6OutOctets", "cnpSent", "cnpHandled", "cnpIgnored", "RxECNMrkd",
	"RTO", "Nak Sequence Error", "Rcvd Out of order packets", "RNR received",
	// ionic.
	"rx_rdma_ucast_bytes", "tx_rdma_ucast_bytes", "rx_rdma_ucast_pkts", "tx_rdma_ucast_pkts", "tx_rdma_cnp_pkts",
	"rx_rdma_cnp_pkts", "rx_rdma_ecn_pkts", "tx_rdma_retx_pkts", "tx_rdma_ack_timeout", "req_rx_pkt_seq_err",
	"resp_rx_outouf_seq", "resp_rx_dup_request", "req_rx_rnr_retry_err", "resp_rx_outof_buf", "req_tx_retry_excd_err",
	// rxe.
	"rcvd_pkts", "sent_pkts", "completer_retry_err", "rcvd_seq_err", "out_of_seq_request", "rcvd_rnr_err", "retry_exceeded_err",
}

// idleInSwitchdev are listed on an mlx5 port in switchdev mode, but many kernels never update them there.
var idleInSwitchdev = []string{"np_cnp_sent", "rp_cnp_handled", "rp_cnp_ignored", "np_ecn_marked_roce_packets", "rx_icrc_encapsulated"}

// cacheSetting sits among the counters and is none.
const cacheSetting = "lifespan"

// A failed read can put a line in the kernel's log, so a file that fails is left alone for longer each time.
const (
	firstRetry = 15 * time.Second
	lastRetry  = time.Hour
)

type counterFile struct {
	path    string
	leaf    snapshot.Leaf
	suspect bool // its zero proves nothing
	err     error
	pause   time.Duration
	retry   time.Time
}

// rdmaReader reads the counters of one RDMA port: a physical port's, or with vf a VF's.
type rdmaReader struct {
	dir, port, vf      string
	details, switchdev bool

	files  []*counterFile
	listed time.Time
}

func (r *rdmaReader) read(_ context.Context, values *snapshot.Values) error {
	now := time.Now()
	if now.Sub(r.listed) >= settingsInterval {
		r.listFiles()
		r.listed = now
	}
	var failed []*counterFile
	for _, f := range r.files {
		if !now.Before(f.retry) {
			f.read(now, values)
		}
		if f.err != nil {
			failed = append(failed, f)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("%d counters are left out and tried again less and less often, such as %s: %w; "+
			"if the firmware forbids them, exclude the device", len(failed), failed[0].path, failed[0].err)
	}
	return nil
}

func (f *counterFile) read(now time.Time, values *snapshot.Values) {
	n, err := readCounter(f.path)
	f.err = nil
	switch {
	case err == nil:
		if f.pause = 0; n > 0 || !f.suspect {
			values.Uint(f.leaf, n)
		}
	case errors.Is(err, errNoValue), errors.Is(err, fs.ErrNotExist):
	default:
		f.err, f.pause = err, min(max(4*f.pause, firstRetry), lastRetry)
		f.retry = now.Add(f.pause)
	}
}

func (r *rdmaReader) listFiles() {
	known := map[string]*counterFile{}
	for _, f := range r.files {
		known[f.path] = f
	}
	r.files = nil
	dirs := []string{filepath.Join(r.dir, "counters"), filepath.Join(r.dir, "hw_counters")}
	if filepath.Base(r.dir) == "1" && !exists(dirs[1]) {
		dirs[1] = filepath.Join(r.dir, "../../hw_counters") // some drivers count for the whole device
	}
	for _, dir := range dirs {
		for _, name := range list(dir) {
			if name == cacheSetting || slices.Contains(keyCounters, name) == r.details {
				continue
			}
			path := filepath.Join(dir, name)
			if known[path] == nil {
				known[path] = &counterFile{path: path, leaf: r.leaf(name), suspect: r.switchdev && slices.Contains(idleInSwitchdev, name)}
			}
			r.files = append(r.files, known[path])
		}
	}
}

func (r *rdmaReader) leaf(name string) snapshot.Leaf {
	if r.vf != "" {
		return snapshot.At(vfRDMAPath, r.port, r.vf, name)
	}
	return snapshot.At(rdmaPath, r.port, name)
}
