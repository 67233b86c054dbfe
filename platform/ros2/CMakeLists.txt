cmake_minimum_required(VERSION 3.16)
project(pipeline_runtime_ros)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(ament_cmake REQUIRED)
find_package(diagnostic_msgs REQUIRED)
find_package(fmt REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(pipeline_runtime REQUIRED)
find_package(rclcpp REQUIRED)
find_package(rclcpp_components REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(tf2_ros REQUIRED)
find_package(vision_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} msg/Tensor.msg DEPENDENCIES std_msgs)
rosidl_get_typesupport_target(messages ${PROJECT_NAME} rosidl_typesupport_cpp)

file(GLOB logic CONFIGURE_DEPENDS logic/*.cpp)
add_library(pipeline_component SHARED ${logic}
  node/messages.cpp node/node.cpp node/parameters.cpp node/publishers.cpp node/subscriber.cpp node/transforms.cpp)
target_compile_features(pipeline_component PRIVATE cxx_std_20)
target_compile_options(pipeline_component PRIVATE -Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
target_include_directories(pipeline_component PUBLIC .)
target_link_libraries(pipeline_component PRIVATE
  pipeline_runtime::pipeline_runtime fmt::fmt rclcpp::rclcpp rclcpp_components::component tf2_ros::tf2_ros
  ${messages} ${diagnostic_msgs_TARGETS} ${nav_msgs_TARGETS} ${sensor_msgs_TARGETS} ${vision_msgs_TARGETS})
# The library may be installed in a prefix that the loader does not search.
set_target_properties(pipeline_component PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
rclcpp_components_register_nodes(pipeline_component pipeline_runtime::ros::PipelineNode)

add_executable(pipeline_node node/main.cpp)
target_link_libraries(pipeline_node PRIVATE pipeline_component rclcpp::rclcpp)

install(TARGETS pipeline_component LIBRARY DESTINATION lib)
install(TARGETS pipeline_node DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY launch pipelines DESTINATION share/${PROJECT_NAME})

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(node tests/test_node.py TIMEOUT 600)
  ament_add_pytest_test(middleware tests/test_middleware.py TIMEOUT 600)
  ament_add_pytest_test(examples tests/test_examples.py TIMEOUT 600)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
