package fabric

// The facts that switches and hosts can report.
const (
	SystemHostname      FactName = "system.hostname"
	SystemRelease       FactName = "system.release"
	SystemModel         FactName = "system.model"
	SystemASIC          FactName = "system.asic"
	SystemFirmware      FactName = "system.firmware"
	SystemBootTime      FactName = "system.boot_time"
	SystemUnsaved       FactName = "system.unsaved_config"
	AdaptiveRouting     FactName = "routing.adaptive"
	BGPState            FactName = "routing.bgp_state"
	LinkMTU             FactName = "link.mtu"
	LinkFEC             FactName = "link.fec"
	LinkSpeed           FactName = "link.speed"
	LinkAdmin           FactName = "link.admin"
	LinkPause           FactName = "link.pause"
	LinkMAC             FactName = "link.mac"
	LinkAlias           FactName = "link.alias"
	LinkModule          FactName = "link.module"
	LinkReadTime        FactName = "link.read_time"
	LinkDownReason      FactName = "link.down_reason"
	DropReason          FactName = "drop.reason"
	DropCount           FactName = "drop.count"
	DropTime            FactName = "drop.time"
	LLDPSystem          FactName = "lldp.system"
	LLDPChassis         FactName = "lldp.chassis"
	LLDPPort            FactName = "lldp.port"
	LLDPPortType        FactName = "lldp.port_type"
	LLDPPortDescription FactName = "lldp.port_description"
	QoSMode             FactName = "qos.mode"
	QoSTrimming         FactName = "qos.trimming"
	QoSTrust            FactName = "qos.trust"
	QoSPFC              FactName = "qos.pfc"
	QoSECN              FactName = "qos.ecn"
	QoSRoCEPriority     FactName = "qos.roce_priority"
	QoSCNPPriority      FactName = "qos.cnp_priority"
	QoSRoCEDSCP         FactName = "qos.roce_dscp"
	QoSCNPDSCP          FactName = "qos.cnp_dscp"
	QoSPriorityDSCP     FactName = "qos.priority_dscp"
	QoSClass            FactName = "qos.class"
	QoSGroup            FactName = "qos.group"
	QoSECNMin           FactName = "qos.ecn_min_bytes"
	QoSECNMax           FactName = "qos.ecn_max_bytes"
	QoSXoff             FactName = "qos.xoff_bytes"
	QoSHeadroom         FactName = "qos.headroom_bytes"
	QoSSharedHeadroom   FactName = "qos.shared_headroom_bytes"
	QoSHeadroomXoff     FactName = "qos.headroom_xoff_bytes"
	QoSIngressPool      FactName = "qos.ingress_pool_bytes"
	QoSBufferProfile    FactName = "qos.buffer_profile"
	QoSCableMetres      FactName = "qos.cable_metres"
	ModuleSerial        FactName = "module.serial"
	ModuleVendor        FactName = "module.vendor"
	ModulePart          FactName = "module.part"
	ModuleMedium        FactName = "module.medium"
	ModuleLowAlarm      FactName = "module.low_alarm"
	ModuleLowWarning    FactName = "module.low_warning"
	ModuleHighWarning   FactName = "module.high_warning"
	ModuleHighAlarm     FactName = "module.high_alarm"
)

var deviceFactSpecs = map[FactName]FactSpec{
	SystemHostname:      {Help: "The device's own name."},
	SystemRelease:       {Setting: true, Help: "Release of the operating system."},
	SystemModel:         {Help: "Hardware model."},
	SystemASIC:          {Help: "Model of the switch ASIC."},
	SystemFirmware:      {Setting: true, Help: "Firmware version. Item: the component."},
	SystemBootTime:      {Help: "When the device started, in Unix seconds."},
	SystemUnsaved:       {Help: "on when applied settings differ from those saved for the next start."},
	AdaptiveRouting:     {Setting: true, Help: "on or off, for a device or a port."},
	BGPState:            {Help: "established, or another state. Item: the neighbour."},
	LinkMTU:             {Setting: true, Help: "MTU in bytes."},
	LinkFEC:             {Setting: true, Help: "rs, baser, auto or off."},
	LinkSpeed:           {Setting: true, Help: "Speed in bit/s when the link was last up."},
	LinkAdmin:           {Setting: true, Help: "up or down."},
	LinkPause:           {Setting: true, Help: "on or off: link-level (802.3x) pause. Item: rx or tx, or none for both."},
	LinkMAC:             {Help: "MAC address."},
	LinkAlias:           {Help: "Another name of the port."},
	LinkModule:          {Help: "The name under which the port's module reports."},
	LinkReadTime:        {Help: "When the device read the port's counters, in Unix seconds. It times them, and is not stored."},
	LinkDownReason:      {Help: "Why the link last went down, in the device's words. Item: local, remote or wjh."},
	DropReason:          {Help: "Why the switch dropped packets at this port, by What Just Happened. Item: the reason."},
	DropCount:           {Help: "Packets dropped for a reason in the switch's latest report of it. Item: the reason."},
	DropTime:            {Help: "When a packet was last dropped for a reason, in Unix seconds. Item: the reason."},
	LLDPSystem:          {Help: "The neighbour's system name. Item: the neighbour."},
	LLDPChassis:         {Help: "The neighbour's chassis ID. Item: the neighbour."},
	LLDPPort:            {Help: "The neighbour's port ID. Item: the neighbour."},
	LLDPPortType:        {Help: "What the port ID is: ifname, mac or local. Item: the neighbour."},
	LLDPPortDescription: {Help: "The neighbour's port description. Item: the neighbour."},
	QoSMode:             {Setting: true, Help: "lossless or lossy."},
	QoSTrimming:         {Setting: true, Help: "on or off: whether a switch cuts a packet down to its headers in place of dropping it."},
	QoSTrust:            {Setting: true, Help: "dscp, pcp or port; several are joined by commas."},
	QoSPFC:              {Setting: true, Help: "Priorities with PFC on, joined by commas, or none."},
	QoSECN:              {Setting: true, Help: "Priorities with ECN on, joined by commas, or none."},
	QoSRoCEPriority:     {Setting: true, Help: "The priority of RoCE data."},
	QoSCNPPriority:      {Setting: true, Help: "The priority of CNPs."},
	QoSRoCEDSCP:         {Setting: true, Help: "The DSCP that a NIC gives RoCE data."},
	QoSCNPDSCP:          {Setting: true, Help: "The DSCP that a NIC gives CNPs."},
	QoSPriorityDSCP:     {Setting: true, Help: "The DSCP values of a priority, joined by commas. Item: the priority."},
	QoSClass:            {Setting: true, Help: "The traffic class of a priority. Item: the priority."},
	QoSGroup:            {Setting: true, Help: "The priority group of a priority. Item: the priority."},
	QoSECNMin:           {Setting: true, Help: "Queue depth at which marking starts."},
	QoSECNMax:           {Setting: true, Help: "Queue depth at which marking is at its most."},
	QoSXoff:             {Setting: true, Help: "Buffer use at which pausing starts. Item: the buffer profile or PFC queue, if the device has several."},
	QoSHeadroom:         {Setting: true, Help: "Buffer kept for what arrives after a pause. Item: as for qos.xoff_bytes."},
	QoSSharedHeadroom:   {Setting: true, Help: "Headroom that the port may borrow from a shared pool, beyond its own."},
	QoSHeadroomXoff:     {Setting: true, Help: "Use of the headroom at which pausing starts, on a switch that fills its ingress pool first."},
	QoSIngressPool:      {Setting: true, Help: "Size of the shared pool that the port's lossless traffic fills before its headroom."},
	QoSBufferProfile:    {Setting: true, Help: "The buffer profile of some priority groups. Item: the groups."},
	QoSCableMetres:      {Setting: true, Help: "The cable length that headroom is sized for."},
	ModuleSerial:        {Setting: true, Help: "Serial number."},
	ModuleVendor:        {Help: "Maker."},
	ModulePart:          {Help: "Part number."},
	ModuleMedium:        {Help: "optical or copper."},
	ModuleLowAlarm:      {Help: "The module's own limit, in base units. Item: the optic column, such as rx_power_dbm."},
	ModuleLowWarning:    {Help: "As module.low_alarm."},
	ModuleHighWarning:   {Help: "As module.low_alarm."},
	ModuleHighAlarm:     {Help: "As module.low_alarm."},
}
