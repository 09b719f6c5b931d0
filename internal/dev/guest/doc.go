// Package guest tests the debs, the systemd units and the image on a real kernel, with real RDMA traffic
// over Soft-RoCE, in the Debian guest that .ci/with-guest boots. It holds only tests, which have the build tag guest.
package guest
