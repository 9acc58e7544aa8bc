add_subdirectory(support)
add_subdirectory(loop)
add_subdirectory(judge)
add_subdirectory(project)
