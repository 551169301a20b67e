# Run by CPack: the .deb depends on the packages that the program and the ordering plug-in link, and
# recommends those that the plug-ins for HDF5 and TIFF link.

get_filename_component(folder ${CPACK_OUTCORE_PROGRAM} DIRECTORY)
set(folder ${folder}/depends)
file(WRITE ${folder}/debian/control "")

function(packages_linked_by file variable)
  execute_process(COMMAND dpkg-shlibdeps -O ${file} WORKING_DIRECTORY ${folder}
    OUTPUT_VARIABLE line OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "shlibs:Depends=" "" packages "${line}")
  set(${variable} "${packages}" PARENT_SCOPE)
endfunction()

packages_linked_by("${CPACK_OUTCORE_PROGRAM};${CPACK_OUTCORE_ORDERING_PLUGIN}"
  CPACK_DEBIAN_PACKAGE_DEPENDS)
foreach(plugin ${CPACK_OUTCORE_HDF5_PLUGIN} ${CPACK_OUTCORE_TIFF_PLUGIN})
  if(EXISTS ${plugin})
    list(APPEND plugins ${plugin})
  endif()
endforeach()
if(plugins)
  packages_linked_by("${plugins}" CPACK_DEBIAN_PACKAGE_RECOMMENDS)
endif()
