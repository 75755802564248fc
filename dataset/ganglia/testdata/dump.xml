<?xml version="1.0" encoding="ISO-8859-1"?>
<GANGLIA_XML><CLUSTER NAME="orders" LOCALTIME="1772359200">
<HOST NAME="a" TN="2" TMAX="20"><METRIC NAME="cpu_idle" VAL="80"/><METRIC NAME="requests_per_s" VAL="400"/></HOST>
<HOST NAME="b" TN="9" TMAX="20"><METRIC NAME="cpu_idle" VAL="60"/><METRIC NAME="requests_per_s" VAL="500"/></HOST>
</CLUSTER></GANGLIA_XML>
