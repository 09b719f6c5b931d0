name: nxos
description: Cisco NX-OS
sources: [gnmi]
extends: openconfig
detect:
  models: [Cisco-NX-OS]
  paths: [/System/ipqos-items, /System/intf-items]
encoding: json
min_interval: 1s
ignore_ports: '(?i)(lo|mgmt|vlan|po|nve)\d+'
# NX-OS takes 8 calls at a time and may want one interval in each, so there are only two intervals.
subscriptions:
  - {origin: openconfig, path: /interfaces/interface/state}
  - {origin: openconfig, path: /interfaces/interface/ethernet/state}
  - {origin: device, path: /System/ipqos-items/queuing-items/policy-items/out-items/intf-items/If-list/queCmap-items/QueuingStats-list}
  - {origin: openconfig, path: /lldp/interfaces/interface/neighbors, interval: 30s, optional: true}
  - {origin: openconfig, path: /system/state, interval: 30s, optional: true}
  - origin: openconfig
    path: /network-instances/network-instance/protocols/protocol/bgp/neighbors/neighbor/state/session-state
    interval: 30s
    optional: true
rules:
  # Counters are kept by class map. The built-in ones are named for their queue: c-out-8q-q3, c-out-q3.
  - under: /System/ipqos-items/queuing-items/policy-items/out-items/intf-items/If-list[name=$port]/queCmap-items/QueuingStats-list[cmapName=c-out*-q$class]
    leaves:
      txBytes: queue.tx_bytes
      txPackets: queue.tx_packets
      dropPackets: queue.tx_drops
      randEcnMarkedPackets: queue.ecn_marked
      pfcRxPpp: queue.pause_rx_frames
      pfcTxPpp: queue.pause_tx_frames
      pfcwdShutdownCount: queue.watchdog_events
      currQueueDepth: {counter: queue.buffer_peak_bytes, evidence: unverified}
  - under: /System/ipqos-items/queuing-items/policy-items/out-items/intf-items/If-list[name=$port]/queCmap-items/QueuingStats-list[cmapName=c-out*-q-default]
    leaves:
      txBytes: {counter: queue.tx_bytes, queue: "0"}
      txPackets: {counter: queue.tx_packets, queue: "0"}
      dropPackets: {counter: queue.tx_drops, queue: "0"}
      randEcnMarkedPackets: {counter: queue.ecn_marked, queue: "0"}
