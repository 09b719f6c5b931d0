# A path is /otlp/METRIC with the point's attributes as keys. Under an _info metric each attribute
# is a leaf. The switch sends most counters as gauges, so only the name says what a metric is.
name: otlp
description: NVIDIA Cumulus Linux, exporting OTLP
sources: [otlp]
detect:
  paths: [/otlp]
ignore_ports: "eth\\d+|lo|mgmt|bond.*|br_.*|vlan.*"
queues:
  groups: {1: 3, 2: 3, 4: 3, 5: 3, 6: 3, 7: 3} # as in the cumulus profile
rules:
  - under: /otlp
    leaves:
      nvswitch_interface_oper_state[interface=$port]: {counter: port.up, values: {"1": "1", "*": "0"}}
      nvswitch_interface_oper_aggregate_speed[interface=$port]: port.speed_bps
      nvswitch_interface_mtu_bytes[interface=$port]: link.mtu
      nvswitch_interface_carrier_down_changes_total[interface=$port]: port.link_downs
      nvswitch_interface_carrier_changes_total[interface=$port]: {counter: port.link_downs, transitions: true, fallback: 1}
      nvswitch_interface_ether_stats_octets[interface=$port]: port.rx_bytes
      nvswitch_interface_if_in_octets[interface=$port]: {counter: port.rx_bytes, fallback: 1}
      nvswitch_interface_if_out_octets[interface=$port]: port.tx_bytes
      nvswitch_interface_if_in_${part}cast_pkts[interface=$port]: port.rx_packets
      nvswitch_interface_if_out_${part}cast_pkts[interface=$port]: port.tx_packets
      nvswitch_interface_if_in_discards[interface=$port]: port.rx_discards
      nvswitch_interface_if_out_discards[interface=$port]: port.tx_discards
      nvswitch_interface_if_in_errors[interface=$port]: port.rx_errors
      nvswitch_interface_if_out_errors[interface=$port]: port.tx_errors
      nvswitch_interface_dot3_stats_fcs_errors[interface=$port]: port.fcs_errors
      nvswitch_interface_ether_stats_oversize_pkts[interface=$port]: port.oversize_packets
      nvswitch_interface_dot3_in_pause_frames[interface=$port]: port.link_pause_rx_frames
      nvswitch_interface_dot3_out_pause_frames[interface=$port]: port.link_pause_tx_frames
      nvswitch_ar_congestion_changes: port.reroutes

      nvswitch_interface_phy_stats_phy_received_bits[interface=$port]: port.phy_rx_bits
      nvswitch_interface_phy_stats_phy_corrected_bits[interface=$port]: port.fec_corrected_bits
      nvswitch_interface_phy_stats_phy_effective_errors[interface=$port]: {counter: port.fec_uncorrectable_blocks, evidence: unverified}
      nvswitch_interface_phy_stats_raw_ber[interface=$port]: port.pre_fec_ber

      nvswitch_interface_tc_tx_octet[interface=$port][tc=$class]: queue.tx_bytes
      nvswitch_interface_tc_tx_frames[interface=$port][tc=$class]: queue.tx_packets
      nvswitch_interface_tc_tx_ecn_marked_tc[interface=$port][tc=$class]: queue.ecn_marked
      nvswitch_interface_tc_tx_no_buffer_discard_uc[interface=$port][tc=$class]: {counter: queue.tx_drops, part: buffer}
      nvswitch_interface_tc_tx_wred_discard[interface=$port][tc=$class]: {counter: queue.tx_drops, part: wred}
      nvswitch_interface_pg_rx_octets[interface=$port][pg=$group]: queue.rx_bytes
      nvswitch_interface_pg_rx_frames[interface=$port][pg=$group]: queue.rx_packets
      nvswitch_interface_sp_rx_discard[interface=$port][sp=$queue]: queue.rx_drops
      nvswitch_interface_sp_rx_pause[interface=$port][sp=$queue]: queue.pause_rx_frames
      nvswitch_interface_sp_tx_pause[interface=$port][sp=$queue]: queue.pause_tx_frames
      # No document states the unit. Microseconds is that of the same counter over gNMI.
      nvswitch_interface_sp_rx_pause_duration[interface=$port][sp=$queue]: {counter: queue.pause_rx_seconds, scale: 1e-6, evidence: unverified}
      nvswitch_interface_sp_tx_pause_duration[interface=$port][sp=$queue]: {counter: queue.pause_tx_seconds, scale: 1e-6, evidence: unverified}

      node_*: ignore

  - under: /otlp/nvswitch_lldp_neighbor_info[interface=$port][system_name=$item]
    leaves: &neighbour
      system_name: lldp.system
      chassis_id: lldp.chassis
      port_id: lldp.port
      port_id_type: lldp.port_type
      port_description: lldp.port_description
      "*": ignore
  # A neighbour without a name, such as a NIC that answers for its host.
  - under: /otlp/nvswitch_lldp_neighbor_info[interface=$port][chassis_id=$item]
    leaves: *neighbour
