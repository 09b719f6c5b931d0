# A made-up device, with one path for each thing that the arithmetic must handle.
name: bench
sources: [gnmi, nvue]
releases: [{prefix: "1.0", min_interval: 10s}]
queues: {groups: {1: 3}}
subscriptions: [{path: /}]
rules:
  - under: /
    leaves:
      release: system.release
      group/$item: qos.group
  - under: /$port
    leaves:
      rx: port.rx_bytes
      tx: port.tx_bytes
      old-tx: {counter: port.tx_bytes, fallback: 1}
      slow: {counter: port.rx_packets, refresh: 5s}
      polled: {counter: port.rx_bytes, refresh: 1s}
      read: {fact: link.read_time, scale: 1e-3}
      wait: {counter: port.tx_wait_seconds, byte_times: true}
      ber: port.pre_fec_ber
      shared: nic.shared_rdma
      device: nic.rdma_device
      pkts: {counter: port.tx_packets, skip_first_zero: true}
      fcs: port.fcs_errors
      flaps: {counter: port.link_downs, transitions: true}
      up: port.up
      speed: port.speed_bps
      words: {counter: rdma.tx_bytes, scale: 4}
      retrans: {counter: rdma.retransmits, width: 32}
      vf/$function/words: {counter: rdma.tx_bytes, scale: 4}
      vf/$item/pod: vf.pod
      vf/$function/cnps: rdma.cnp_handled
      vf/$function/retrans: rdma.retransmits
      cnps: rdma.cnp_handled
      rdma: nic.rdma_device
      shared: nic.shared_rdma
      dark: optic.rx_signal_lost
      light: optic.rx_power_dbm
      q/$queue/tx: queue.tx_bytes
      q/$queue/pause: {counter: queue.pause_rx_seconds, scale: 1e-6}
      q/$queue/tail: {counter: queue.tx_drops, part: tail}
      q/$queue/wred: {counter: queue.tx_drops, part: wred}
      pg/$group/drops: queue.rx_drops
      lldp/$item/system: lldp.system
      lldp/$item/port: lldp.port
