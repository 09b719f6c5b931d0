package host

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxStatistics is the most that one NIC may list.
const maxStatistics = 1 << 16

// realKernel makes its own ethtool calls: libraries build a map of thousands of names at each reading.
type realKernel struct{}

func withSocket(use func(fd int) error) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return use(fd)
}

// ethtool runs the command that data starts with. The kernel answers in data.
func ethtool(fd int, netdev string, data []byte) error {
	request := struct { // struct ifreq
		name [unix.IFNAMSIZ]byte
		data *byte
		_    [16]byte
	}{data: &data[0]}
	copy(request.name[:unix.IFNAMSIZ-1], netdev)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	if errno != 0 {
		return errno
	}
	return nil
}

func (realKernel) identify(netdev string) (info driverInfo, err error) {
	err = withSocket(func(fd int) error {
		request, err := unix.NewIfreq(netdev)
		if err != nil {
			return err
		}
		err = unix.IoctlIfreq(fd, unix.SIOCGIFINDEX, request)
		if err != nil {
			return err
		}
		info.index = int(request.Uint32())
		driver, err := unix.IoctlGetEthtoolDrvinfo(fd, netdev)
		if err == nil {
			info.driver, info.firmware = unix.ByteSliceToString(driver.Driver[:]), unix.ByteSliceToString(driver.Fw_version[:])
		} else if errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		return err
	})
	return info, err
}

func (realKernel) fec(netdev string) string {
	var parameters [16]byte // struct ethtool_fecparam
	binary.NativeEndian.PutUint32(parameters[:], unix.ETHTOOL_GFECPARAM)
	err := withSocket(func(fd int) error { return ethtool(fd, netdev, parameters[:]) })
	if err != nil {
		return ""
	}
	switch active := binary.NativeEndian.Uint32(parameters[4:]); {
	case active&(unix.ETHTOOL_FEC_RS|unix.ETHTOOL_FEC_LLRS) != 0:
		return "rs"
	case active&unix.ETHTOOL_FEC_BASER != 0:
		return "baser"
	case active&unix.ETHTOOL_FEC_OFF != 0:
		return "off"
	case active&unix.ETHTOOL_FEC_AUTO != 0:
		return "auto"
	}
	return ""
}

// Headers of struct ethtool_stats and struct ethtool_gstrings. Each ends with the count.
const (
	valuesHeader = 8
	namesHeader  = 12
	statsSet     = 1 // ETH_SS_STATS
)

func (realKernel) statistics(netdev string, use func(names, values []byte)) error {
	b, err := replyBuffers.take()
	if err != nil {
		return err
	}
	defer replyBuffers.put(b)
	clear(b.values[:valuesHeader])
	clear(b.names[:namesHeader])
	binary.NativeEndian.PutUint32(b.values, unix.ETHTOOL_GSTATS)
	binary.NativeEndian.PutUint32(b.names, unix.ETHTOOL_GSTRINGS)
	binary.NativeEndian.PutUint32(b.names[4:], statsSet)
	err = withSocket(func(fd int) error {
		err := ethtool(fd, netdev, b.values)
		if err != nil {
			return err
		}
		return ethtool(fd, netdev, b.names)
	})
	values, names := int(binary.NativeEndian.Uint32(b.values[4:])), int(binary.NativeEndian.Uint32(b.names[8:]))
	if max(values, names) > maxStatistics {
		return fmt.Errorf("the driver lists more than the limit of %d", maxStatistics)
	}
	if err == nil {
		use(b.names[namesHeader:][:names*nameBytes], b.values[valuesHeader:][:values*8])
	}
	return err
}

type replyBuffer struct{ names, values []byte }

// bufferPool holds as many buffers as calls have ever overlapped.
type bufferPool struct {
	mu   sync.Mutex
	free []replyBuffer
}

var replyBuffers bufferPool

func (p *bufferPool) take() (b replyBuffer, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.free) - 1; last >= 0 {
		b, p.free = p.free[last], p.free[:last]
		return b, nil
	}
	b.names, err = guarded(namesHeader + maxStatistics*nameBytes)
	if err == nil {
		b.values, err = guarded(valuesHeader + maxStatistics*8)
	}
	return b, err
}

func (p *bufferPool) put(b replyBuffer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, b)
}

// guarded maps memory that ends at a page which cannot be written. The kernel writes as many
// entries as exist at that moment, whatever room there is, and this makes too many an error.
// Pages that it never writes cost nothing.
func guarded(size int) ([]byte, error) {
	page := os.Getpagesize()
	size = (size + page - 1) / page * page
	memory, err := unix.Mmap(-1, 0, size+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) // a huge page would make all of it resident
	return memory[:size], unix.Mprotect(memory[size:], unix.PROT_NONE)
}
