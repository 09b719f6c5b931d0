name: test
description: Made-up paths, for the exporter's tests
sources: [gnmi]
rules:
  - under: /port[name=$port]
    leaves:
      rx-bytes: port.rx_bytes
      tx-bytes: port.tx_bytes
      rx-packets: port.rx_packets
      tx-packets: port.tx_packets
      rx-discards: port.rx_discards
      tx-discards: port.tx_discards
      rx-errors: port.rx_errors
      tx-errors: port.tx_errors
      fcs-errors: port.fcs_errors
      link-downs: port.link_downs
      fec-bits: port.fec_corrected_bits
      fec-blocks: port.fec_uncorrectable_blocks
  - under: /port[name=$port]/queue[index=$queue]
    leaves:
      tx-bytes: queue.tx_bytes
      tx-packets: queue.tx_packets
      marked: queue.ecn_marked
      paused-usec: {counter: queue.pause_rx_seconds, scale: 1e-6}
