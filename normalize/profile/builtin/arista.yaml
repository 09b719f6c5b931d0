name: arista
description: Arista EOS
sources: [gnmi]
extends: openconfig
detect:
  models: [arista]
  paths: [/interfaces/interface/ethernet/pfc/priorities, /interfaces/interface/ethernet/phys/phy, /Sysdb, /Smash]
ignore_ports: '(Loopback|Management|Vlan|Vxlan|Port-Channel|Tunnel|Recirc-Channel|Fabric).*'
subscriptions:
  - {path: "/interfaces/interface[name=*]/state"}
  - {path: "/interfaces/interface[name=*]/ethernet/state"}
  - {path: "/interfaces/interface[name=*]/ethernet/pfc"}
  - {path: "/qos/interfaces/interface[interface-id=*]/output/queues"}
  - {path: "/interfaces/interface[name=*]/ethernet/phys/phy[index=*]/ingress/fec", optional: true}
  - {path: "/components/component[name=*]/transceiver", interval: 60s, optional: true}
  - {path: "/components/component[name=*]/state/temperature", interval: 60s, optional: true}
  - {path: "/arista/pfc/profiles/profile[name=*]/bytes/state", interval: 60s, optional: true}
  - {path: "/lldp/interfaces/interface[name=*]/neighbors", interval: 30s, optional: true}
  - {path: "/system/state", interval: 30s, optional: true}
  - path: "/network-instances/network-instance[name=*]/protocols/protocol[identifier=*][name=*]/bgp/neighbors/neighbor[neighbor-address=*]/state/session-state"
    interval: 10s
    optional: true
rules:
  - under: /interfaces/interface[name=$port]/state/counters
    leaves:
      last-update: {fact: link.read_time, scale: 1e-9}
  - under: /interfaces/interface[name=$port]/ethernet/pfc/priorities/priority[index=$queue]/state
    leaves:
      in-frames: queue.pause_rx_frames
      out-frames: queue.pause_tx_frames
      pfc-on-total-rx-time: {counter: queue.pause_rx_seconds, scale: 1e-9}
      pfc-on-max-rx-time: {counter: queue.pause_rx_longest_seconds, scale: 1e-9, sticky: true}
      rx-transitions: queue.pause_rx_transitions
      dropped-pkts: queue.rx_drops
      all-buffers-octets-max-last-poll: queue.rx_buffer_peak_bytes
  - under: /interfaces/interface[name=$port]/ethernet/pfc/watchdog/tx-queues/tx-queue[index=$class][queue-type=*UNICAST]/state
    leaves:
      stuck-count: {counter: queue.watchdog_events, width: 32}
      recovery-count: {counter: queue.watchdog_recoveries, width: 32}
  - under: /interfaces/interface[name=$port]/ethernet/phys/phy[index=$part]/ingress/fec/state
    leaves:
      corrected-codewords: port.fec_corrected_blocks
      uncorrected-codewords: port.fec_uncorrectable_blocks
      # The model says only that this has 8 bytes. It is read as a big-endian double.
      pre-fec-ber: {counter: port.pre_fec_ber, evidence: unverified}
  - under: /interfaces/interface[name=$port]/ethernet/phys/phy/ingress/fec
    leaves:
      error-distribution/bins/bin[corrected-symbols-max=$part]/state/codewords: {counter: port.fec_tail_blocks, part_min: 7}
  # A queue that was not configured through OpenConfig is named after its port: Ethernet1/1-3.
  - under: /qos/interfaces/interface[interface-id=$port]/output/queues/queue[name=Ethernet*-$class]
    leaves: &queue
      state/transmit-octets: queue.tx_bytes
      state/transmit-pkts: queue.tx_packets
      state/dropped-pkts: queue.tx_drops
      state/ecn-marked-pkts: queue.ecn_marked
      latency/state/max-latency: &latency {counter: queue.latency_peak_seconds, scale: 1e-9}
  - under: /qos/interfaces/interface[interface-id=$port]/output/queues/queue[name=UC$class]
    evidence: unverified
    leaves: *queue
  - under: /qos/interfaces/interface[interface-id=$port]/output/queues
    leaves:
      queue[name=$class]/latency/state/max-latency: *latency
      # Not added to dropped-pkts, which may hold them already.
      queue/state/wred-dropped-pkts: ignore
  # The model does not say which port uses which profile. The pause threshold moves between pause-min and pause-max.
  - under: /arista/pfc/profiles/profile[name=$item]/bytes/state
    leaves:
      headroom: {fact: qos.headroom_bytes, format: number}
      pause-max: {fact: qos.xoff_bytes, format: number}
  - under: /components
    leaves:
      component[name=DomTemperatureSensor$port]/state/temperature/instant: {counter: optic.temperature_celsius, port: Ethernet$port, fallback: 1}
