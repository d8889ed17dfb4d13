# What is installed, and the packages. Everything finds the rest by relative paths.
include(CMakePackageConfigHelpers)

set_target_properties(stridewise_shared PROPERTIES EXPORT_NAME stridewise)
set_target_properties(stridewise_static PROPERTIES EXPORT_NAME static)
install(TARGETS stridewise_shared stridewise_static EXPORT stridewise
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/stridewise TYPE INCLUDE)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS)
foreach(module stridewise-vulkan stridewise-cuda stridewise-onednn stridewise-cudnn)
    if(TARGET ${module})
        install(TARGETS ${module} DESTINATION ${SW_MODULE_FOLDER})
    endif()
endforeach()

set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/stridewise)
install(EXPORT stridewise NAMESPACE stridewise:: FILE stridewiseConfig.cmake DESTINATION ${folder})
write_basic_package_version_file(stridewiseConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/stridewiseConfigVersion.cmake DESTINATION ${folder})

file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(needed ${OpenMP_C_LIB_NAMES} m ${CMAKE_DL_LIBS})
list(JOIN needed " -l" needed)
configure_file(packaging/stridewise.pc.in stridewise.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/stridewise.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(SW_TOOL)
    install(TARGETS stridewise)
    install(FILES packaging/completion.bash RENAME stridewise
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()
if(SW_TOOL AND UNIX AND NOT CMAKE_CROSSCOMPILING)
    set(script ${PROJECT_SOURCE_DIR}/packaging/manual.sh)
    add_custom_command(OUTPUT stridewise.1 DEPENDS stridewise ${script} COMMENT "" VERBATIM
        COMMAND ${script} $<TARGET_FILE:stridewise> stridewise.1)
    add_custom_target(manual ALL DEPENDS stridewise.1)
    install(FILES ${PROJECT_BINARY_DIR}/stridewise.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB TGZ)
if(WIN32)
    set(CPACK_GENERATOR ZIP)
endif()
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Stridewise project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
# dpkg-shlibdeps would make the optional modules' libraries compulsory.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, libgomp1, libjansson4")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libstdc++6, libvulkan1")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/triggers)
include(CPack)
