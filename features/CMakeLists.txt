foldboost_library(features foldboost_data)
file(GLOB language CONFIGURE_DEPENDS language/*.cpp)
target_sources(foldboost_features PRIVATE ${language})
target_link_libraries(foldboost_features PRIVATE re2::re2)

add_subdirectory(cuda)
