name: openconfig
description: Any switch with the standard OpenConfig models
sources: [gnmi]
ignore_ports: '(?i)(lo|loopback|mgmt|management|vlan|vxlan|port-?channel|po|bond)[\d/]*'
subscriptions:
  - {path: "/interfaces/interface[name=*]/state"}
  - {path: "/interfaces/interface[name=*]/ethernet/state", optional: true}
  - {path: "/qos/interfaces/interface[interface-id=*]/output/queues"}
  - {path: "/lldp/interfaces/interface[name=*]/neighbors", interval: 30s, optional: true}
  - {path: "/system/state", interval: 30s, optional: true}
  - {path: "/components/component[name=*]/transceiver", interval: 60s, optional: true}
  - {path: "/components/component[name=*]/state/temperature", interval: 60s, optional: true}
  - path: "/network-instances/network-instance[name=*]/protocols/protocol[identifier=*][name=*]/bgp/neighbors/neighbor[neighbor-address=*]/state/session-state"
    interval: 10s
    optional: true
rules:
  - under: /interfaces/interface[name=$port]/state/counters
    evidence: capture
    leaves:
      in-octets: port.rx_bytes
      out-octets: port.tx_bytes
      in-pkts: port.rx_packets
      out-pkts: port.tx_packets
      # A fabric port carries next to no multicast.
      in-unicast-pkts: {counter: port.rx_packets, fallback: 1}
      out-unicast-pkts: {counter: port.tx_packets, fallback: 1}
      in-discards: port.rx_discards
      out-discards: port.tx_discards
      in-errors: port.rx_errors
      out-errors: port.tx_errors
      in-fcs-errors: {counter: port.fcs_errors, fallback: 1}
      carrier-transitions: {counter: port.link_downs, transitions: true, fallback: 1, evidence: document}
      "*cast-pkts": ignore
  - under: /interfaces/interface[name=$port]/state
    leaves:
      oper-status: port.up
      admin-status: {fact: link.admin, values: {up: up, "*": down}}
      mtu: link.mtu
      transceiver: link.module
  - under: /interfaces/interface[name=$port]/ethernet/state
    leaves:
      # With auto-negotiation on, port-speed may be only the highest that is advertised.
      negotiated-port-speed: port.speed_bps
      port-speed: {counter: port.speed_bps, fallback: 1}
      mac-address: link.mac
      enable-flow-control: {fact: link.pause, values: {"true": "on", "false": "off"}}
      fec-mode:
        fact: link.fec
        values: {fec_rs528: rs, fec_rs544: rs, fec_rs544_2x_interleave: rs, fec_fc: baser, fec_disabled: "off", "*": ""}
      counters/in-crc-errors: {counter: port.fcs_errors, fallback: 2}
      counters/in-mac-pause-frames: port.link_pause_rx_frames
      counters/out-mac-pause-frames: port.link_pause_tx_frames
      counters/in-oversize-frames: port.oversize_packets
  - under: /qos/interfaces/interface[interface-id=$port]/output/queues/queue[name=$class]/state
    leaves:
      transmit-octets: queue.tx_bytes
      transmit-pkts: queue.tx_packets
      dropped-pkts: queue.tx_drops
      ecn-marked-pkts: queue.ecn_marked
      max-queue-len: {counter: queue.buffer_peak_bytes, sticky: true, fallback: 2}
  - under: /lldp/interfaces/interface[name=$port]/neighbors/neighbor[id=$item]/state
    leaves:
      system-name: lldp.system
      chassis-id: lldp.chassis
      port-id: lldp.port
      port-id-type: {fact: lldp.port_type, values: {interface_name: ifname, mac_address: mac, "*": local}}
      port-description: lldp.port_description
  - under: /system/state
    leaves:
      hostname: system.hostname
      software-version: system.release
      boot-time: {fact: system.boot_time, scale: 1e-9}
  - under: /network-instances/network-instance/protocols/protocol/bgp/neighbors/neighbor[neighbor-address=$item]/state
    leaves:
      session-state:
        fact: routing.bgp_state
        values: {established: established, idle: idle, connect: connect, active: active, opensent: opensent, openconfirm: openconfirm}

  # A module reports under its component's name, which link.module ties to a port.
  - under: /components/component[name=$port]/transceiver
    leaves:
      physical-channels/channel[index=$lane]/state/input-power/instant: optic.rx_power_dbm
      physical-channels/channel[index=$lane]/state/output-power/instant: optic.tx_power_dbm
      physical-channels/channel[index=$lane]/state/laser-bias-current/instant: optic.bias_ma
      physical-channels/channel[index=$lane]/state/rx-los: optic.rx_signal_lost
      physical-channels/channel[index=$lane]/state/rx-cdr-lol: optic.rx_lock_lost
      state/supply-voltage/instant: optic.voltage_volts
      state/serial-no: module.serial
      state/vendor: module.vendor
      state/vendor-part: module.part
  # Fans and CPUs have temperatures too, so a module's is known by the component's name.
  - under: /components
    leaves:
      component[name=*ransceiver*][name=$port]/state/temperature/instant: optic.temperature_celsius
      component[name=*TRANSCEIVER*][name=$port]/state/temperature/instant: optic.temperature_celsius
      component[name=Ethernet*][name=$port]/state/temperature/instant: optic.temperature_celsius
      component[name=swp*][name=$port]/state/temperature/instant: optic.temperature_celsius
  - under: /components/component[name=$port]/transceiver/thresholds/threshold[severity=*CRITICAL]/state
    leaves:
      input-power-lower: {fact: module.low_alarm, item: rx_power_dbm, format: dbm}
      input-power-upper: {fact: module.high_alarm, item: rx_power_dbm, format: dbm}
      output-power-lower: {fact: module.low_alarm, item: tx_power_dbm, format: dbm}
      output-power-upper: {fact: module.high_alarm, item: tx_power_dbm, format: dbm}
      laser-bias-current-lower: {fact: module.low_alarm, item: bias_ma, format: number}
      laser-bias-current-upper: {fact: module.high_alarm, item: bias_ma, format: number}
      supply-voltage-lower: {fact: module.low_alarm, item: voltage_volts, format: number}
      supply-voltage-upper: {fact: module.high_alarm, item: voltage_volts, format: number}
      module-temperature-lower: {fact: module.low_alarm, item: temperature_celsius, format: number}
      module-temperature-upper: {fact: module.high_alarm, item: temperature_celsius, format: number}
  - under: /components/component[name=$port]/transceiver/thresholds/threshold[severity=*WARNING]/state
    leaves:
      input-power-lower: {fact: module.low_warning, item: rx_power_dbm, format: dbm}
      input-power-upper: {fact: module.high_warning, item: rx_power_dbm, format: dbm}
      output-power-lower: {fact: module.low_warning, item: tx_power_dbm, format: dbm}
      output-power-upper: {fact: module.high_warning, item: tx_power_dbm, format: dbm}
      laser-bias-current-lower: {fact: module.low_warning, item: bias_ma, format: number}
      laser-bias-current-upper: {fact: module.high_warning, item: bias_ma, format: number}
      supply-voltage-lower: {fact: module.low_warning, item: voltage_volts, format: number}
      supply-voltage-upper: {fact: module.high_warning, item: voltage_volts, format: number}
      module-temperature-lower: {fact: module.low_warning, item: temperature_celsius, format: number}
      module-temperature-upper: {fact: module.high_warning, item: temperature_celsius, format: number}
