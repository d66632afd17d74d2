<?xml version="1.0"?>
<package format="3">
  <name>scale_node</name>
  <version>0.1.0</version>
  <description>A package for the tests of cumigrate.</description>
  <maintainer email="tests@example.org">The tests of cumigrate</maintainer>
  <license>MIT</license>
  <buildtool_depend>ament_cmake_auto</buildtool_depend>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
