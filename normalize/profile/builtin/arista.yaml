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
  - {path: "/lldp/interfaces/interface[name=*]/neighbors", interval: 30s, optional: true}
  - {path: "/system/state", interval: 30s, optional: true}
  - path: "/network-instances/network-instance[name=*]/protocols/protocol[identifier=*][name=*]/bgp/neighbors/neighbor[neighbor-address=*]/state/session-state"
    interval: 10s
    optional: true
rules:
  - under: /interfaces/interface[name=$port]/ethernet/pfc
    leaves:
      priorities/priority[index=$queue]/state/in-frames: queue.pause_rx_frames
      priorities/priority[index=$queue]/state/out-frames: queue.pause_tx_frames
      watchdog/tx-queues/tx-queue[index=$class][queue-type=*UNICAST]/state/stuck-count: {counter: queue.watchdog_events, width: 32}
  - under: /interfaces/interface[name=$port]/ethernet/phys/phy[index=$part]/ingress/fec/state
    leaves:
      corrected-codewords: port.fec_corrected_blocks
      uncorrected-codewords: port.fec_uncorrectable_blocks
  - under: /interfaces/interface[name=$port]/ethernet/phys/phy/ingress/fec
    leaves:
      # The model says only that this is binary. It is read as a 4-byte float.
      state/pre-fec-ber: {counter: port.pre_fec_ber, evidence: unverified}
      error-distribution/bins/bin[corrected-symbols-max=$part]/state/codewords: {counter: port.fec_tail_blocks, part_min: 7}
  - under: /qos/interfaces/interface[interface-id=$port]/output/queues/queue
    leaves:
      # Not added to dropped-pkts, which may hold them already.
      state/wred-dropped-pkts: ignore
  - under: /qos/interfaces/interface[interface-id=$port]/output/queues/queue[name=UC$class]/state
    evidence: unverified
    leaves:
      transmit-octets: queue.tx_bytes
      transmit-pkts: queue.tx_packets
      dropped-pkts: queue.tx_drops
      ecn-marked-pkts: queue.ecn_marked
